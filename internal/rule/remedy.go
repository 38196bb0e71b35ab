package rule

// Remedy tells a person what lifts a block of this kind.
func (r Reason) Remedy() string { return remedies[r] }

const (
	passes  = "wait"
	orForce = "or accept the risk by annotating the pod with descheduler.alpha.kubernetes.io/evict=true"
)

var remedies = map[Reason]string{
	Protected:        "change the evictor's args, or annotate the pod with descheduler.alpha.kubernetes.io/evict, which overrides most protections",
	OptedOut:         "remove the annotation",
	NotOptedIn:       "add the annotation, or switch requireOptIn off",
	Pinned:           "take the node's name out of the pod's template",
	TooYoung:         "wait, or lower minPodAge",
	TooFewReplicas:   "add a replica, or change the arg that is named",
	TooFewReady:      "get more of the workload's pods Ready",
	TooFewNodes:      "add nodes, or lower the number that the rule asks for",
	Settling:         "wait, or lower settleTime",
	Syncing:          passes,
	Paced:            "get the earlier replacement Ready, or raise maxMigratingPerWorkload",
	Rollout:          "let the workload finish rolling out or scaling",
	DisruptionBudget: "get more of its pods Ready, or loosen the PodDisruptionBudget",
	Limit:            "wait for the window to move on, or raise the limit",
	NoRoom:           "add or free a node that suits the pod",
	UnknownFit:       "supply what is missing; a required move also goes with nodeFit off",
	BadLanding:       "give the scheduler a reason to favour another node, such as a preferred affinity or steering",
	AwaitingCapacity: "add a node for the pod that is Pending",
	Measuring:        "wait, or lower the number of polls",
	Cooldown:         passes,
	NoVictim:         "lift what keeps the node's pods",
	Throttled:        "wait, or raise evictQPS",
	Refused:          "mend what the API server or its webhook objects to",
	BadAnnotation:    "correct the annotation",
	Paused:           "remove the pause annotation",
	Stale:            "restore Reflex's connection to the API server",
	Outage:           "get the nodes Ready",
	OutsideWindow:    "wait for the maintenance window, or change it",
	BackOff:          "wait, or give the workload's annotation reflex.descheduler.io/reset-backoff a new value",
	Stuck:            "get the overdue replacement Ready",
	RateLimited:      "wait, or raise the limit",
	Concurrency:      "wait for the moves under way, or raise the maxMigrating cap",
	Unrecorded:       "let Reflex write its state ConfigMap",
	SurgeUnsafe:      "mend what is named, or choose another evictionPolicy",
	Surging:          "get the replacement Ready",
	Steering:         passes,

	NoReplacement:     "change what the reason names, " + orForce,
	WouldLoseWork:     "let the pod finish, " + orForce,
	NewRevision:       "finish or undo the workload's update, " + orForce,
	SlowStart:         "wait for the moves under way",
	ReplacementsStuck: "get the stuck replacements Ready, or scale their workloads down",
}
