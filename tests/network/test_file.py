"""Reading Stockade's own files."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import stockade
from stockade import InputError
from stockade.network.load import EXAMPLES
from stockade.network.model import NetworkFile, file_schema
from stockade.network.resolve import resolve
from stockade.network.review import review
from stockade.network.write import network_text
from stockade.network.yaml_tree import MAX_BYTES, parse_yaml
from tests.networks import CLINIC, build, random_file


def content(network):
    return {key: getattr(network, key) for key in NetworkFile.model_fields}


def parse(text):
    return resolve(parse_yaml(text.encode(), "test"))


def test_groups_expand_and_defaults_apply(load):
    network = load(CLINIC)
    assert list(network.hosts) == ["web", *(f"desk-{n}" for n in range(1, 41)), "db"]
    assert network.targets == ["db"]
    assert (network.weaknesses["old-cms"].fix_effort, network.credentials["dba"].probability) == (1, 1)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("probability: 0.6", "probability: 60%"),
        ("probability: 0.6", "probability: 6e-1"),
        ("probability: 0.6", 'Probability: "0,6"'),
        ("grants: root, cost", "grants: Root, cost"),
        ("allow: [https]", "allow: HTTPS"),
        ("[ssh, postgres]", "ssh; postgres"),
        ("zone: dmz", "zones: [DMZ]"),
        ("office: {}", "office:"),
        ("count: 40", "count: 40.0"),
        ("local: true, grants: root, probability: 0.9", "local: yes, grants: root, probability: .9"),
        ("\n", "\r\n"),
        ("\nhosts:", "\n\n# Machines\nHosts:"),
        ("version: 1", "\ufeff---\nversion: '1'"),
    ],
)
def test_other_spellings_mean_the_same(load, clean, typed):
    assert clean in CLINIC
    assert content(load(CLINIC.replace(clean, typed))) == content(load(CLINIC))


def test_utf16_is_read(load):
    assert content(load(CLINIC.encode("utf-16"))) == content(load(CLINIC))


@pytest.mark.parametrize(
    ("clean", "typed", "line", "says"),
    [
        ("probability: 0.6", "probability: 60", 16, "'60' is not a probability"),
        ("probability: 0.6", "probability: 0,6", 16, "write a number like"),
        ("probability: 0.6, ", "", 16, "Add `probability:`"),
        ("cost: 2", "cost: -2", 16, "'-2' must be at least 0"),
        ("cost: 2", "cost: .nan", 16, "not a number"),
        ("value: 100", "value: 1,000", 14, "write a number like"),
        ("value: 100", "valeu: 100", 14, "Did you mean 'value'?"),
        ("zone: dmz", "zone: dmzz", 12, "Did you mean 'dmz'?"),
        ("[old-cms, sudo", "[old-csm, sudo", 12, "Did you mean 'old-cms'?"),
        ("opens: [db]", "opens: [nowhere]", 22, "no host named 'nowhere'"),
        ("  desk:", "  web:", 13, "duplicate key 'web', first given on line 12"),
        ("  web:", "  desk-7:", 12, "makes this name too"),
        ("  web:", "\tweb:", 12, "not tabs"),
        ("entry: true", "entry: true, local: true", 20, "exactly one of"),
        ("count: 40", "count: 0", 13, "at least 1"),
        ("count: 40", "count: 1000000000000", 13, "limit of 100,000 hosts"),
        ("version: 1", "version: 2\nnovelty: 1", 1, "upgrade Stockade"),
        ("10.0.1.0/24", "10.0.1.0/99", 4, "address range"),
        ("name: Clinic", "name: !!python/object/apply:os.getcwd []", 2, "tag"),
    ],
)
def test_a_fault_names_file_line_and_cause(load, clean, typed, line, says):
    with pytest.raises(InputError, match=rf"network\.yaml, line {line}: .*{re.escape(says)}"):
        load(CLINIC.replace(clean, typed))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (BOMB, "once its aliases are expanded"),
        ("a: &a [*a]", "no finished anchor"),
        ("[" * 30 + "]" * 30, "nested more than"),
        ("[" * 100_000, "nest|depth"),
        (b"#" * (MAX_BYTES + 1), "larger than the limit"),
        ("", "is empty"),
        ("host,zone\nweb,dmz\n", "not a YAML mapping"),
        ("name: Café".encode("latin-1"), "Save it as UTF-8"),
        (CLINIC + "---\n" + CLINIC, "second YAML document"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_files_that_are_refused_whole(load, text, says):
    with pytest.raises(InputError, match=says):
        load(text)


def test_a_missing_file_suggests_a_built_in_name():
    with pytest.raises(InputError, match="Did you mean 'clinic'"):
        stockade.load_network("clinik")


def test_names_that_yaml_would_convert_stay_names():
    network = parse("zones: {no: {}}\nhosts: {1.10: {zone: no}, 010: {zone: no}, 2027-01-01: {zone: no}}")
    assert list(network.hosts) == ["1.10", "010", "2027-01-01"]


@given(st.integers(0, len(CLINIC)), st.integers(0, 12), st.text("{}[]:,-*&!#'\"\n 0a~<|%", max_size=4))
def test_damage_is_understood_or_reported(start, length, inserted):
    try:
        summary = review(parse(CLINIC[:start] + inserted + CLINIC[start + length :]))
    except InputError as error:
        assert error.line
    else:
        assert summary.hosts >= 1


@given(st.integers(0, 10**6), st.text(st.characters(exclude_categories=["Cs"]), max_size=20))
def test_a_written_network_reads_back(seed, description):
    network = build(random_file(seed) | {"description": description})
    assert content(parse(network_text(network))) == content(network)


@pytest.mark.parametrize(
    ("clean", "typed", "says"),
    [
        ("allow: [https]", "allow: [htps]", "did you mean https?"),
        (", value: 100", "", "No host is a target"),
        (", stores: [dba]", "", "No host stores these credentials: dba"),
        ("credentials:", "needs: {x: {from: web, to: db, service: ssh}}\ncredentials:", "web cannot reach ssh on db"),
    ],
)
def test_review_points_out_what_is_odd(load, clean, typed, says):
    assert not review(load(CLINIC)).notes
    assert says in " ".join(review(load(CLINIC.replace(clean, typed))).notes)


@pytest.mark.parametrize(("name", "hosts"), [("clinic", 15), ("manufacturer", 59), ("university", 503)])
def test_examples_are_clean_and_fit_the_schema(name, hosts):
    summary = review(stockade.load_network(name))
    assert (summary.hosts, summary.notes) == (hosts, [])
    jsonschema.validate(yaml.safe_load(EXAMPLES[name].read_text()), file_schema())


def test_the_schema_catches_faults_and_is_published():
    for clean, typed in (("value:", "valeu:"), ("0.6", "6"), ("zone: dmz, ", "")):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(CLINIC.replace(clean, typed)), file_schema())
    published = Path(__file__).parents[2] / "docs" / "network.schema.json"
    assert json.loads(published.read_text())["$defs"].keys() == file_schema()["$defs"].keys()
    for name, entry in json.loads(published.read_text())["$defs"].items():
        assert entry["properties"].keys() == file_schema()["$defs"][name]["properties"].keys()
