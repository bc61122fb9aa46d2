"""A `Scenario` as a NASim file."""

import json
from typing import Any

import yaml

from stockade.network.nasim.scenario import Attack, Scenario


def scenario_text(scenario: Scenario) -> str:
    """The text of a file that Stockade loads as this scenario. NASim itself would ignore its discovery values."""

    def attacks(entries: dict[str, Attack], through: str) -> dict[str, Any]:
        keys = (through, "os", "prob", "cost", "access")
        return {name: dict(zip(keys, attack, strict=True)) for name, attack in entries.items()}

    hosts = {
        str(address): {
            **{key: getattr(host, key) for key in ("os", "services", "processes", "value", "discovery_value")},
            "firewall": {str(origin): denied for origin, denied in host.firewall},
        }
        for address, host in scenario.hosts.items()
    }
    costs = scenario.scan_costs
    file = {
        "subnets": scenario.subnets[1:],
        "sensitive_hosts": {str(address): value for address, value in scenario.sensitive_hosts.items()},
        **{key: getattr(scenario, key) for key in ("topology", "os", "services", "processes")},
        "exploits": attacks(scenario.exploits, "service"),
        "privilege_escalation": attacks(scenario.privescs, "process"),
        "service_scan_cost": costs.services,
        "os_scan_cost": costs.os,
        "subnet_scan_cost": costs.sweep,
        "process_scan_cost": costs.processes,
        "host_configurations": hosts,
        "firewall": {str(pair): allow for pair, allow in scenario.firewall.items()},
        "step_limit": scenario.step_limit,
        "address_space_bounds": scenario.address_space_bounds,
    }
    # NumPy's numbers and strings, which a generator leaves behind, become plain ones.
    plain = json.loads(json.dumps(file, default=lambda number: number.item()))
    return yaml.safe_dump(plain, sort_keys=False, default_flow_style=None)
