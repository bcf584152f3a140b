# The spec of a FleetApplication, for --placement.
placement:
  failoverAfter: 10s
  clusters:
  - {name: east}
  - {name: west, tier: 1}
  - {name: north, tier: 2}
