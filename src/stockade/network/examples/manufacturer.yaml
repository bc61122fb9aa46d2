# A fictional maker of machine parts. Its findings and odds are illustrations, not measurements.
version: 1
name: Manufacturer
description: One site with offices, a design team, and two production lines behind a plant firewall.

zones:
  dmz: {cidr: 172.16.0.0/26}
  office: {cidr: 10.10.0.0/23, description: "Sales, finance and purchasing"}
  engineering: {cidr: 10.11.0.0/24}
  servers: {cidr: 10.20.0.0/24}
  it: {cidr: 10.30.0.0/27}
  plant-dmz: {cidr: 192.168.50.0/28, description: The only planned link to the plant}
  supervision: {cidr: 192.168.60.0/24}
  line-a: {cidr: 192.168.71.0/24, description: Milling}
  line-b: {cidr: 192.168.72.0/24, description: Heat treatment}
  safety: {cidr: 192.168.90.0/29}

firewall:
  - {from: internet, to: dmz, allow: [https, smtp, vpn, sftp]}
  - {from: dmz, to: servers, allow: [mssql, ldap]}
  - {from: dmz, to: plant-dmz, allow: [rdp], description: Machine suppliers come in over the VPN}
  - {from: [office, engineering], to: servers, allow: [https, smb, ldap]}
  - {from: [office, engineering], to: dmz, allow: [https, smtp]}
  - {from: engineering, to: plant-dmz, allow: [rdp, https]}
  - {from: it, to: [dmz, office, engineering, servers, plant-dmz], allow: [rdp, ssh]}
  - {from: servers, to: plant-dmz, allow: [https]}
  - {from: plant-dmz, to: supervision, allow: [rdp, opc]}
  - {from: supervision, to: [line-a, line-b], allow: [modbus, vnc]}
  - {from: safety, to: supervision, allow: [opc], description: Status only flows out}

hosts:
  website: {zone: dmz, os: linux, services: [https, ssh], weaknesses: [old-cms]}
  supplier-portal: {zone: dmz, os: windows, services: [https, sftp, rdp], weaknesses: [portal-upload, print-spooler], stores: [portal-account]}
  mail-gateway: {zone: dmz, os: linux, services: [smtp, ssh]}
  vpn: {zone: dmz, os: appliance, services: [vpn], weaknesses: [vpn-firmware], stores: [supplier-login]}
  sales: {zone: office, os: windows, count: 12, services: [rdp], weaknesses: [phishing]}
  finance: {zone: office, os: windows, count: 5, services: [rdp], weaknesses: [invoice-macro, print-spooler], stores: [finance-login]}
  printer: {zone: office, os: appliance, count: 2, services: [http], weaknesses: [default-password], stores: [scan-to-folder]}
  designer: {zone: engineering, os: windows, count: 8, services: [rdp], weaknesses: [phishing, local-admin], stores: [vault-login]}
  plc-laptop:
    description: Plugged into line B for maintenance, with its wireless still on
    zone: [engineering, line-b]
    os: windows
    services: [smb]
    weaknesses: [old-smb]
    stores: [plant-engineer]
  directory: {zone: servers, os: windows, count: 2, services: [ldap, smb, rdp], value: 90, stores: [domain-admin]}
  erp: {zone: servers, os: windows, services: [https, rdp], weaknesses: [print-spooler], stores: [erp-account], value: 70}
  erp-db: {zone: servers, os: windows, services: [mssql, rdp], weaknesses: [database-shell], value: 100}
  drawings: {zone: servers, os: linux, services: [https, ssh], weaknesses: [old-kernel], value: 120}
  files: {zone: servers, os: windows, services: [smb, rdp], weaknesses: [print-spooler], stores: [domain-admin]}
  backup:
    zone: servers
    os: linux
    services: [ssh]
    weaknesses: [old-kernel]
    deny: [{from: servers, services: [ssh]}]
    value: 80
  old-payroll: {zone: servers, os: windows, services: [smb], weaknesses: [old-smb], value: -50, description: A decoy}
  it-admin: {zone: it, os: windows, count: 2, services: [rdp], weaknesses: [targeted-phishing, local-admin], stores: [domain-admin, linux-key]}
  jump-host: {zone: plant-dmz, os: windows, services: [rdp], weaknesses: [print-spooler], stores: [plant-engineer]}
  historian: {zone: plant-dmz, os: windows, services: [https, rdp], weaknesses: [historian-api]}
  scada: {zone: supervision, os: windows, services: [opc, rdp], weaknesses: [open-opc, print-spooler], value: 150}
  operator: {zone: supervision, os: windows, count: 3, services: [rdp], weaknesses: [local-admin]}
  mill-plc: {zone: line-a, os: plc, count: 4, services: [modbus], weaknesses: [unsigned-logic]}
  mill-panel: {zone: line-a, os: windows, count: 2, services: [vnc], weaknesses: [shared-vnc-password]}
  furnace-plc: {zone: line-b, os: plc, count: 2, services: [modbus], weaknesses: [unsigned-logic], value: 110}
  furnace-panel: {zone: line-b, os: windows, count: 2, services: [vnc], weaknesses: [shared-vnc-password]}
  gas-shutoff: {zone: safety, os: plc, services: [modbus], weaknesses: [unsigned-logic], value: 200}

weaknesses:
  old-cms: {service: https, grants: user, probability: 0.4, cost: 3, cvss: 8.1, source: external scan, description: The site's software is past its end of life}
  portal-upload: {service: https, grants: user, probability: 0.3, cost: 4, cvss: 8.8, fix_effort: 4, source: penetration test, description: Uploaded files are not checked}
  vpn-firmware: {service: vpn, grants: root, probability: 0.2, cost: 5, cvss: 9.8, fix_effort: 2, source: external scan, description: Three updates behind}
  default-password: {service: http, grants: root, probability: 0.9, cost: 1, cvss: 6.5, fix_effort: 0.25, source: internal scan}
  old-smb: {service: smb, grants: root, probability: 0.6, cost: 2, cvss: 8.1, source: internal scan, description: SMB version 1 is on}
  historian-api: {service: https, grants: user, probability: 0.25, cost: 4, cvss: 7.2, fix_effort: 3, source: supplier's advisory}
  open-opc: {service: opc, grants: user, probability: 0.4, cost: 5, cvss: 7.5, fix_effort: 6, source: plant survey, description: Anonymous sessions are allowed}
  shared-vnc-password: {service: vnc, grants: root, probability: 0.8, cost: 1, cvss: 6.8, source: plant survey}
  unsigned-logic: {service: modbus, grants: root, probability: 0.7, cost: 8, cvss: 9.1, fix_effort: 20, source: plant survey, description: The controller accepts any program}
  print-spooler: {local: true, os: windows, grants: root, probability: 0.7, cost: 1, cvss: 7.8, fix_effort: 0.5, source: internal scan}
  old-kernel: {local: true, os: linux, grants: root, probability: 0.5, cost: 2, cvss: 7.8, source: internal scan}
  database-shell: {local: true, grants: root, probability: 0.6, cost: 2, cvss: 7.2, source: configuration review, description: The database can run commands as the system}
  local-admin: {local: true, grants: root, probability: 0.9, cost: 1, fix_effort: 2, description: The tools need an administrator}
  phishing: {entry: true, grants: user, probability: 0.06, cost: 1, fix_effort: 0.5, source: phishing exercise}
  invoice-macro: {entry: true, grants: user, probability: 0.1, cost: 2, fix_effort: 0.5, description: Finance opens spreadsheets from strangers}
  targeted-phishing: {entry: true, grants: user, probability: 0.04, cost: 3}

credentials:
  portal-account: {service: mssql, opens: [erp-db], grants: user, source: configuration review}
  erp-account: {service: mssql, opens: [erp-db], grants: root}
  finance-login: {service: https, opens: [erp], grants: user, cost: 2}
  vault-login: {service: https, opens: [drawings], grants: user}
  scan-to-folder: {service: smb, opens: [files], grants: user, source: internal scan}
  domain-admin: {service: rdp, opens: [directory, erp, erp-db, files, sales, finance, designer, supplier-portal], grants: root, cost: 2}
  linux-key: {service: ssh, opens: [website, mail-gateway, drawings, backup], grants: root}
  supplier-login: {service: rdp, opens: [jump-host], grants: user, probability: 0.8}
  plant-engineer: {service: rdp, opens: [scada, operator], grants: user, source: plant survey, description: One account for the whole shift}

needs:
  supplier-orders: {from: internet, to: supplier-portal, service: https, value: 3}
  order-records: {from: supplier-portal, to: erp-db, service: mssql, value: 3}
  mail: {from: internet, to: mail-gateway, service: smtp, value: 4}
  remote-work: {from: internet, to: vpn, service: vpn, value: 2}
  sign-in: {from: [office, engineering], to: directory, service: ldap, value: 8}
  accounts: {from: [sales, finance], to: erp, service: https, value: 6}
  design-work: {from: designer, to: drawings, service: https, value: 5}
  production-figures: {from: erp, to: historian, service: https, value: 2}
  plant-data: {from: historian, to: scada, service: opc, value: 2}
  run-the-lines: {from: scada, to: [mill-plc, furnace-plc], service: modbus, value: 20}
