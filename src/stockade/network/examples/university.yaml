# A fictional university. Its findings and odds are illustrations, not measurements.
version: 1
name: University
description: An open campus with three faculties, a computing cluster, and central records behind two tiers.

zones:
  public: {cidr: 10.1.0.0/25, description: Central services that face the internet}
  faculty-web: {cidr: 10.1.1.0/25, description: Sites that departments run themselves}
  library: {cidr: 10.8.0.0/24}
  teaching-labs: {cidr: 10.9.0.0/22}
  science: {cidr: 10.16.0.0/22}
  medicine: {cidr: 10.17.0.0/22}
  humanities: {cidr: 10.18.0.0/22}
  instruments: {cidr: 10.19.0.0/24, description: Computers tied to laboratory equipment}
  administration: {cidr: 10.24.0.0/23}
  buildings: {cidr: 10.32.0.0/23, description: "Doors, cameras and heating"}
  cluster: {cidr: 10.40.0.0/23}
  applications: {cidr: 10.48.0.0/24}
  identity: {cidr: 10.49.0.0/27}
  records: {cidr: 10.50.0.0/26}
  trials: {cidr: 10.51.0.0/27, description: Patient data from clinical trials}
  it: {cidr: 10.60.0.0/26}
  vault: {cidr: 10.61.0.0/28}

firewall:
  - {from: any, to: public, allow: [https, smtp, vpn, ssh]}
  - {from: any, to: faculty-web, allow: [https]}
  - {from: public, to: applications, allow: [api]}
  - {from: public, to: cluster, allow: [ssh]}
  - {from: [public, applications, library, teaching-labs, science, medicine, humanities, administration], to: identity, allow: [ldap]}
  - {from: faculty-web, to: science, allow: [nfs], description: Personal pages are served from home folders}
  - {from: [library, teaching-labs, science, medicine, humanities, administration], to: applications, allow: [https, smb]}
  - {from: [science, medicine], to: instruments, allow: [rdp, smb]}
  - {from: [science, medicine], to: cluster, allow: [ssh]}
  - {from: medicine, to: trials, allow: [rdp]}
  - {from: administration, to: buildings, allow: [https]}
  - {from: applications, to: records, allow: [postgres, mssql]}
  - {from: it, to: [public, applications, identity, records, cluster, administration, teaching-labs, library], allow: [ssh, rdp]}
  - {from: applications, to: it, allow: [https], description: Agents report to the monitor}
  - {from: vault, to: [records, identity, applications], allow: [ssh, smb]}

hosts:
  www: {zone: public, os: linux, count: 2, services: [https]}
  learning-portal: {zone: public, os: linux, count: 2, services: [https], weaknesses: [portal-plugin]}
  admissions: {zone: public, os: windows, services: [https], weaknesses: [form-injection, service-permissions], stores: [admissions-token]}
  mail: {zone: public, os: linux, count: 2, services: [smtp, https]}
  vpn: {zone: public, os: appliance, services: [vpn], weaknesses: [password-reuse]}
  ssh-gateway: {zone: public, os: linux, services: [ssh], weaknesses: [guessable-ssh, old-kernel], stores: [researcher-key]}
  department-site: {zone: faculty-web, os: linux, count: 14, services: [https]}
  conference-site: {zone: faculty-web, os: linux, count: 5, services: [https], weaknesses: [abandoned-cms, old-kernel]}
  catalogue-kiosk: {zone: library, os: linux, count: 24, services: [ssh]}
  librarian: {zone: library, os: windows, count: 10, services: [rdp], weaknesses: [phishing]}
  lab-pc: {zone: teaching-labs, os: windows, count: 120, services: [rdp, smb], weaknesses: [student-download, print-spooler], stores: [lab-admin]}
  lab-imaging: {zone: teaching-labs, os: windows, services: [rdp, smb], stores: [helpdesk]}
  physicist: {zone: science, os: linux, count: 34, services: [ssh], weaknesses: [phishing, own-sudo], stores: [researcher-key]}
  chemist: {zone: science, os: windows, count: 26, services: [rdp], weaknesses: [phishing, local-admin], stores: [instrument-login]}
  home-folders: {zone: science, os: linux, services: [nfs, ssh], weaknesses: [open-export, old-kernel], stores: [researcher-key], value: 30}
  clinician: {zone: medicine, os: windows, count: 36, services: [rdp], weaknesses: [phishing]}
  statistician: {zone: medicine, os: windows, count: 4, services: [rdp], weaknesses: [phishing, local-admin], stores: [trial-login]}
  lecturer: {zone: humanities, os: macos, count: 48, weaknesses: [phishing]}
  microscope-pc: {zone: instruments, os: windows, count: 9, services: [rdp, smb], weaknesses: [old-smb]}
  sequencer: {zone: [instruments, trials], os: linux, services: [smb, ssh], weaknesses: [guest-share, old-kernel], description: Writes straight to the trial store}
  registrar: {zone: administration, os: windows, count: 22, services: [rdp], weaknesses: [phishing]}
  accountant: {zone: administration, os: windows, count: 14, services: [rdp], weaknesses: [invoice-macro, print-spooler], stores: [finance-login]}
  estates: {zone: administration, os: windows, count: 5, services: [rdp], weaknesses: [phishing, local-admin]}
  camera: {zone: buildings, os: appliance, count: 40, services: [https], weaknesses: [default-password]}
  heating: {zone: buildings, os: appliance, count: 8, services: [https, bacnet]}
  door-control: {zone: buildings, os: windows, services: [https, rdp], weaknesses: [door-software], value: 50}
  cluster-login: {zone: cluster, os: linux, count: 2, services: [ssh], weaknesses: [scheduler-flaw], stores: [cluster-root]}
  node: {zone: cluster, os: linux, count: 44, services: [ssh], deny: [{from: [public, science, medicine]}]}
  research-store: {zone: cluster, os: linux, services: [ssh, nfs], deny: [{from: [public, science, medicine]}], value: 70}
  student-app: {zone: applications, os: linux, count: 3, services: [api, https, ssh], weaknesses: [old-framework, own-sudo], stores: [student-db-account]}
  finance-app: {zone: applications, os: windows, services: [https, rdp], weaknesses: [print-spooler], stores: [finance-db-account]}
  staff-files: {zone: applications, os: windows, count: 2, services: [smb, rdp], weaknesses: [service-permissions], value: 40}
  print-server: {zone: applications, os: windows, services: [smb, rdp], weaknesses: [remote-spooler], stores: [helpdesk]}
  exam-papers-old: {zone: applications, os: windows, services: [smb], weaknesses: [old-smb], value: -40, description: A decoy}
  directory: {zone: identity, os: windows, count: 2, services: [ldap, smb, rdp], value: 150}
  certificates: {zone: identity, os: windows, services: [ldap, rdp], weaknesses: [certificate-template], stores: [domain-admin]}
  student-records: {zone: records, os: linux, services: [postgres, ssh], weaknesses: [old-kernel], value: 120}
  payroll: {zone: records, os: windows, services: [mssql, rdp], weaknesses: [database-shell], value: 100}
  trial-desktop: {zone: trials, os: windows, count: 2, services: [rdp]}
  trial-store: {zone: trials, os: linux, services: [postgres, ssh], weaknesses: [weak-db-login, old-kernel], value: 200}
  sysadmin: {zone: it, os: linux, count: 6, services: [ssh], weaknesses: [targeted-phishing, own-sudo], stores: [server-key, domain-admin]}
  monitor: {zone: it, os: linux, services: [https, ssh], weaknesses: [monitor-console], stores: [server-key]}
  tape-library: {zone: vault, os: linux, services: [ssh], weaknesses: [old-kernel], value: 130}

weaknesses:
  portal-plugin: {service: https, grants: user, probability: 0.2, cost: 3, cvss: 8.8, source: external scan, description: A quiz plugin is unpatched}
  form-injection: {service: https, grants: user, probability: 0.3, cost: 4, cvss: 8.6, fix_effort: 5, source: penetration test}
  abandoned-cms: {service: https, grants: user, probability: 0.8, cost: 1, cvss: 9.8, source: external scan, description: Sites for past events that nobody updates}
  password-reuse: {service: vpn, grants: user, probability: 0.1, cost: 1, fix_effort: 10, description: Students' passwords leak from other sites}
  guessable-ssh: {service: ssh, grants: user, probability: 0.08, cost: 1, cvss: 7.3, fix_effort: 3, source: password audit}
  open-export: {service: nfs, grants: user, probability: 0.7, cost: 2, cvss: 7.5, fix_effort: 2, source: internal scan}
  old-smb: {service: smb, grants: root, probability: 0.6, cost: 2, cvss: 8.1, fix_effort: 6, source: internal scan, description: SMB version 1 is on}
  guest-share: {service: smb, grants: user, probability: 0.4, cost: 3, cvss: 6.5, source: internal scan}
  remote-spooler: {service: smb, grants: root, probability: 0.4, cost: 3, cvss: 8.8, source: internal scan}
  default-password: {service: https, grants: root, probability: 0.9, cost: 1, cvss: 9.8, fix_effort: 0.25, source: internal scan}
  door-software: {service: https, grants: root, probability: 0.3, cost: 5, cvss: 8.0, fix_effort: 4, source: supplier's advisory}
  old-framework: {service: api, grants: user, probability: 0.25, cost: 4, cvss: 9.0, fix_effort: 8, source: dependency audit}
  certificate-template: {service: ldap, grants: root, probability: 0.2, cost: 8, cvss: 8.8, fix_effort: 2, source: directory review, description: Any user can ask for any name}
  weak-db-login: {service: postgres, grants: user, probability: 0.3, cost: 3, cvss: 7.3, source: password audit}
  monitor-console: {service: https, grants: root, probability: 0.15, cost: 4, cvss: 7.2, source: internal scan}
  old-kernel: {local: true, os: linux, grants: root, probability: 0.5, cost: 2, cvss: 7.8, source: internal scan}
  scheduler-flaw: {local: true, grants: root, probability: 0.3, cost: 4, cvss: 8.8, fix_effort: 4, source: supplier's advisory}
  print-spooler: {local: true, os: windows, grants: root, probability: 0.7, cost: 1, cvss: 7.8, fix_effort: 0.25, source: internal scan}
  service-permissions: {local: true, grants: root, probability: 0.6, cost: 2, cvss: 7.0, source: internal scan}
  database-shell: {local: true, grants: root, probability: 0.6, cost: 2, cvss: 7.2, source: configuration review}
  own-sudo: {local: true, grants: root, probability: 0.8, cost: 1, description: The everyday account can become root}
  local-admin: {local: true, grants: root, probability: 0.9, cost: 1, description: Staff install their own software}
  phishing: {entry: true, grants: user, probability: 0.07, cost: 1, fix_effort: 0.25, source: phishing exercise}
  student-download: {entry: true, grants: user, probability: 0.1, cost: 2, fix_effort: 0.1}
  invoice-macro: {entry: true, grants: user, probability: 0.08, cost: 2, fix_effort: 0.5}
  targeted-phishing: {entry: true, grants: user, probability: 0.03, cost: 3}

credentials:
  admissions-token: {service: api, opens: [student-app], grants: user, source: penetration test}
  researcher-key: {service: ssh, opens: [cluster-login, physicist, home-folders], grants: user, description: Keys with no passphrase}
  cluster-root: {service: ssh, opens: [node, research-store], grants: root}
  lab-admin: {service: rdp, opens: [lab-pc, lab-imaging], grants: root, source: password audit, description: One password in every image}
  helpdesk: {service: smb, opens: [staff-files, print-server], grants: user}
  instrument-login: {service: rdp, opens: [microscope-pc], grants: root}
  trial-login: {service: rdp, opens: [trial-desktop], grants: user, probability: 0.4, cost: 2, description: A second factor must be approved}
  finance-login: {service: https, opens: [finance-app], grants: user}
  student-db-account: {service: postgres, opens: [student-records], grants: user, source: configuration review}
  finance-db-account: {service: mssql, opens: [payroll], grants: user, source: configuration review}
  domain-admin: {service: rdp, opens: [directory, certificates, payroll, finance-app, staff-files, registrar, accountant], grants: root, cost: 2}
  server-key: {service: ssh, opens: [student-app, student-records, ssh-gateway, cluster-login, research-store], grants: root}

needs:
  teaching: {from: internet, to: learning-portal, service: https, value: 10}
  applications-for-places: {from: internet, to: admissions, service: https, value: 6}
  enrolment: {from: [admissions, learning-portal], to: student-app, service: api, value: 6}
  student-data: {from: student-app, to: student-records, service: postgres, value: 10}
  mail: {from: internet, to: mail, service: smtp, value: 8}
  sign-in: {from: [teaching-labs, science, medicine, humanities, administration, library], to: directory, service: ldap, value: 15}
  shared-drives: {from: [administration, humanities, medicine], to: staff-files, service: smb, value: 4}
  accounts: {from: accountant, to: finance-app, service: https, value: 5}
  pay-run: {from: finance-app, to: payroll, service: mssql, value: 8}
  computing: {from: [physicist, ssh-gateway], to: cluster-login, service: ssh, value: 5}
  trial-analysis: {from: statistician, to: trial-desktop, service: rdp, value: 5}
  door-cards: {from: estates, to: door-control, service: https, value: 2}
