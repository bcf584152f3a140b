package updater

const WorkersPerNamespace = workersPerMember / 2
