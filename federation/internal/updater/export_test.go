package updater

const WorkersPerMember = workersPerMember
