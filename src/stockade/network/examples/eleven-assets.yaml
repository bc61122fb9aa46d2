# The network of Beaudoin, Japkowicz and Matwin, "Autonomic Computer Network Defence Using Risk State and Reinforcement
# Learning". Its links are a reconstruction that gives their Table 1. The rates are theirs. What is exposed, and how
# long work takes, are assumptions.
version: 1
name: Eleven assets
description: Four sites in a full mesh, with mail between two of them and browsing from one.

zones:
  sites: {}

hosts:
  server-1: {zone: sites, services: [mail], exposed: true, repair_factor: 1.5}
  email-2: {zone: sites, services: [mail], repair_factor: 0.5}
  browser-3: {zone: sites, exposed: true, repair_factor: 0.25}
  router-4: {zone: sites, services: [web], exposed: true, repair_factor: 1, description: The internet gateway}
  email-5: {zone: sites, services: [mail], repair_factor: 0.75}
  server-6: {zone: sites, services: [mail], exposed: true, repair_factor: 1}
  dns-7: {zone: sites, services: [dns], repair_factor: 0.5}
  router-8: {zone: sites, repair_factor: 1.5}
  router-9: {zone: sites, repair_factor: 2}
  router-10: {zone: sites, repair_factor: 1}
  router-11: {zone: sites, repair_factor: 1.25}

links:
  - {from: router-8, to: [router-9, router-10, router-11, dns-7]}
  - {from: router-9, to: [router-10, router-11, server-1, email-2, browser-3]}
  - {from: router-10, to: [router-11, router-4]}
  - {from: router-11, to: [email-5, server-6]}

dependencies:
  - {from: email-2, to: server-1}
  - {from: email-5, to: server-6}
  - {from: browser-3, to: dns-7}

needs:
  mail-out: {from: email-2, to: email-5, service: mail, value: 0.3}
  mail-back: {from: email-5, to: email-2, service: mail, value: 0.4}
  browsing: {from: browser-3, to: router-4, service: web, value: 0.3}

recovery:
  staff: 1
  rates: {vulnerability: 0.0134, exploit: 0.0093, outage: 0.00036}
  hours: {fix: 8, reimage: 16, patch: 24, isolate: 4, reconnect: 4}
  variation: 0.25
  burst: 0
