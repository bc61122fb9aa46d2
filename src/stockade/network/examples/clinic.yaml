# A fictional medical practice. Its findings and odds are illustrations, not measurements.
version: 1
name: Clinic
description: A medical practice with an online booking site, patient records and an X-ray room.

zones:
  dmz: {cidr: 10.0.1.0/24, description: Servers that face the internet}
  office: {cidr: 10.0.2.0/24, description: Reception and consulting rooms}
  imaging: {cidr: 10.0.3.0/24, description: Medical devices}
  servers: {cidr: 10.0.4.0/24}
  vault: {cidr: 10.0.5.0/24, description: Backups are pulled from here}

firewall:
  - {from: internet, to: dmz, allow: [https, vpn]}
  - {from: dmz, to: servers, allow: [postgres], description: Bookings are written to the records}
  - {from: dmz, to: imaging, allow: [rdp], description: The X-ray supplier's remote support}
  - {from: office, to: servers, allow: [https, smb, ssh]}
  - {from: office, to: imaging, allow: [dicom]}
  - {from: imaging, to: servers, allow: [smb]}
  - {from: vault, to: [servers, imaging], allow: [ssh, smb]}

hosts:
  booking: {zone: dmz, os: linux, services: [https, ssh], weaknesses: [old-booking-plugin, sudo-flaw], stores: [booking-account], addresses: [10.0.1.10]}
  vpn: {zone: dmz, os: appliance, services: [vpn], weaknesses: [vpn-without-mfa], addresses: [10.0.1.20]}
  reception: {zone: office, os: windows, count: 3, services: [smb], weaknesses: [phishing, local-admin], addresses: [10.0.2.11, 10.0.2.12, 10.0.2.13]}
  doctor: {zone: office, os: windows, count: 4, weaknesses: [phishing], addresses: [10.0.2.21, 10.0.2.22, 10.0.2.23, 10.0.2.24]}
  manager: {zone: office, os: windows, services: [rdp], weaknesses: [phishing, local-admin], stores: [it-admin], addresses: [10.0.2.30]}
  xray-console: {zone: imaging, os: windows, services: [rdp, dicom], weaknesses: [unsupported-windows], stores: [scan-share], addresses: [10.0.3.10]}
  image-archive: {zone: imaging, os: linux, services: [dicom, ssh], weaknesses: [open-dicom, sudo-flaw], value: 60, addresses: [10.0.3.20]}
  records: {zone: servers, os: linux, services: [https, postgres, ssh], weaknesses: [sudo-flaw], value: 100, addresses: [10.0.4.10]}
  files: {zone: servers, os: windows, services: [smb], weaknesses: [service-permissions], value: 40, addresses: [10.0.4.20]}
  backup: {zone: vault, os: linux, services: [ssh], weaknesses: [sudo-flaw], value: 80, addresses: [10.0.5.10]}

weaknesses:
  old-booking-plugin: {service: https, grants: user, probability: 0.5, cost: 3, cvss: 8.8, source: web scan, description: The calendar plugin is two years out of date}
  vpn-without-mfa: {service: vpn, grants: user, probability: 0.1, cost: 2, cvss: 7.5, fix_effort: 3, source: configuration review, description: A password alone opens the VPN}
  unsupported-windows: {service: rdp, grants: root, probability: 0.7, cost: 2, cvss: 9.8, fix_effort: 8, source: internal scan, description: The supplier has certified no newer system}
  open-dicom: {service: dicom, grants: user, probability: 0.3, cost: 4, cvss: 7.3, fix_effort: 2, source: internal scan, description: The archive accepts any caller}
  sudo-flaw: {local: true, os: linux, grants: root, probability: 0.8, cost: 1, cvss: 7.8, source: internal scan, description: An unpatched sudo}
  service-permissions: {local: true, grants: root, probability: 0.6, cost: 2, cvss: 7.0, source: internal scan, description: Users can replace a service's program}
  local-admin: {local: true, grants: root, probability: 0.9, cost: 1, description: Staff are administrators of their own computers}
  phishing: {entry: true, grants: user, probability: 0.05, cost: 1, fix_effort: 0.5, description: One message in twenty is opened}

credentials:
  booking-account: {service: postgres, opens: [records], grants: user, cost: 6, source: configuration review, description: Kept in the site's settings}
  it-admin: {service: ssh, opens: [records, booking, image-archive], grants: root, description: A key that the IT contractor left behind}
  scan-share: {service: smb, opens: [files], grants: user, description: Saves scans to the shared drive}

needs:
  online-booking: {from: internet, to: booking, service: https, value: 3}
  save-bookings: {from: booking, to: records, service: postgres, value: 3}
  consultations: {from: [doctor, reception], to: records, service: https, value: 10}
  view-images: {from: doctor, to: image-archive, service: dicom, value: 5}
  shared-drive: {from: office, to: files, service: smb, value: 2}
  nightly-backup: {from: backup, to: records, service: ssh, value: 4}
