package v1

// JobManagedBy is the spec.managedBy of a native Job on the host that Shoal is to run in one member.
const JobManagedBy = "shoal.dev/job"

// JobSchedulingGate keeps a Job's pods from running on a host that is too old for spec.managedBy. The copy does not have it.
const JobSchedulingGate = JobManagedBy

// Marks on a Job on the host.
const (
	// AnnotationPlacement holds, as a Placement in JSON, where a Job may run if it has no application, or if that does
	// not exist.
	AnnotationPlacement = "shoal.dev/placement"
	// AnnotationMember names the member in which a Job runs or has run.
	AnnotationMember = "shoal.dev/member"
	// AnnotationCopyUID holds the UID of the only copy of a Job that may ever start.
	AnnotationCopyUID = "shoal.dev/copy-uid"
)

// Marks on a Job's copy in a member.
const (
	// LabelJobHost holds the UID of kube-system on the host that the Job is from.
	LabelJobHost = "shoal.dev/job-host"
	// AnnotationJobName holds the Job's name on the host.
	AnnotationJobName = "shoal.dev/job-name"
)

// ConditionScheduled says in which member a Job runs, or why it runs in none.
const ConditionScheduled = "Scheduled"
