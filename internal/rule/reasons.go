package rule

import (
	"maps"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Reason is the kind of thing that holds a move back. Its values are the reason label of
// reflex_parked_moves, so they never change.
type Reason string

const (
	Protected         Reason = "Protected"
	OptedOut          Reason = "OptedOut"
	NotOptedIn        Reason = "NotOptedIn"
	Pinned            Reason = "Pinned"
	TooYoung          Reason = "TooYoung"
	TooFewReplicas    Reason = "TooFewReplicas"
	TooFewReady       Reason = "TooFewReady"
	TooFewNodes       Reason = "TooFewNodes"
	Settling          Reason = "Settling"
	Syncing           Reason = "Syncing"
	Paced             Reason = "Paced"
	Rollout           Reason = "Rollout"
	DisruptionBudget  Reason = "DisruptionBudget"
	Limit             Reason = "Limit"
	NoRoom            Reason = "NoRoom"
	UnknownFit        Reason = "UnknownFit"
	UnknownPrices     Reason = "UnknownPrices"
	SmallSaving       Reason = "SmallSaving"
	NotCandidate      Reason = "NotCandidate"
	BadLanding        Reason = "BadLanding"
	AwaitingCapacity  Reason = "AwaitingCapacity"
	Measuring         Reason = "Measuring"
	Cooldown          Reason = "Cooldown"
	NoVictim          Reason = "NoVictim"
	Throttled         Reason = "Throttled"
	Refused           Reason = "Refused"
	BadAnnotation     Reason = "BadAnnotation"
	Paused            Reason = "Paused"
	Stale             Reason = "Stale"
	Outage            Reason = "Outage"
	OutsideWindow     Reason = "OutsideWindow"
	BackOff           Reason = "BackOff"
	Stuck             Reason = "Stuck"
	RateLimited       Reason = "RateLimited"
	Concurrency       Reason = "Concurrency"
	Unrecorded        Reason = "Unrecorded"
	SurgeUnsafe       Reason = "SurgeUnsafe"
	Surging           Reason = "Surging"
	Steering          Reason = "Steering"
	NoReplacement     Reason = "NoReplacement"
	WouldLoseWork     Reason = "WouldLoseWork"
	NewRevision       Reason = "NewRevision"
	SlowStart         Reason = "SlowStart"
	ReplacementsStuck Reason = "ReplacementsStuck"
	Draining          Reason = "Draining"
	HandingOver       Reason = "HandingOver"
)

// Trait is a property of a Reason that some part of Reflex goes by. Traits are bits.
type Trait uint16

const (
	// Fleeting blocks are over before anyone could ask, so they get no Event.
	Fleeting Trait = 1 << iota
	// Ordinary blocks are the policy working as meant on many pods, so they are logged at debug level.
	Ordinary
	// WorkloadWide blocks hold all pods of a workload alike, so a balancer need not try the next one.
	WorkloadWide
	// ReplicaWide blocks nearly always hold those replicas alike that differ only in their name and their node.
	ReplicaWide
	// NoWayThere blocks say that the pod may leave, but cannot get to a good node for now. Similar pods tend to fare alike.
	NoWayThere
	// MayRecover blocks often end by themselves, so a node that is being emptied waits a while for that.
	MayRecover
	// AwaitsTurn blocks end soon, so a single pass waits for them.
	AwaitsTurn
	// FollowsOwnMoves blocks are waited for by a single pass if one of its own moves caused them.
	FollowsOwnMoves
	// PassesInPlan blocks end at their deadline, and `reflex plan` moves its clock forward to that.
	PassesInPlan
	// EndsAtDeadline blocks last long, and `reflex explain` shows when they end.
	EndsAtDeadline
)

const (
	evictAnnotation = cluster.EvictAnnotation + "=true"
	orAcceptRisk    = ", or accept the risk by annotating the pod with " + evictAnnotation
)

// reasons is the one table that classifies the reasons. A remedy names the arg, annotation or command to use.
var reasons = map[Reason]struct {
	traits Trait
	remedy string
}{
	Protected: {
		traits: Ordinary | ReplicaWide,
		remedy: "annotate the pod with " + evictAnnotation + ", which overrides most protections",
	},
	OptedOut: {
		traits: ReplicaWide,
		remedy: "remove the annotation " + cluster.EvictAnnotation + " or " + cluster.EvictableAnnotation + " that says no",
	},
	NotOptedIn: {
		traits: Ordinary | ReplicaWide,
		remedy: "annotate the pod or its workload with " + cluster.EvictableAnnotation + "=true, or set requireOptIn: false",
	},
	Pinned: {
		remedy: "remove nodeName, or the nodeSelector or affinity for one host, from the workload's pod template",
	},
	TooYoung: {
		traits: EndsAtDeadline,
		remedy: "wait, or lower the evictor's minPodAge",
	},
	TooFewReplicas: {
		traits: ReplicaWide,
		remedy: "add a replica with kubectl scale, lower minReplicas, or set skipCheckExpectedReplicas: true",
	},
	TooFewReady: {
		traits: MayRecover | FollowsOwnMoves | ReplicaWide,
		remedy: "find out with kubectl describe pod why the workload's other pods are not Ready",
	},
	TooFewNodes: {
		remedy: "add nodes, or lower the rule's numberOfNodes, minNodes or minNodesBelowTarget",
	},
	Settling: {
		traits: AwaitsTurn,
		remedy: "wait, or lower the rule's settleTime",
	},
	Syncing: {
		traits: Fleeting | AwaitsTurn | MayRecover | PassesInPlan,
		remedy: "wait a moment; if it lasts, run reflex doctor",
	},
	Paced: {
		traits: Ordinary | WorkloadWide | FollowsOwnMoves,
		remedy: "wait for the earlier replacement to be Ready, or raise maxMigratingPerWorkload",
	},
	Rollout: {
		traits: WorkloadWide,
		remedy: "wait for the workload to finish rolling out or scaling; see kubectl rollout status",
	},
	DisruptionBudget: {
		traits: MayRecover | FollowsOwnMoves | ReplicaWide,
		remedy: "get more of its pods Ready, or loosen the PodDisruptionBudget's minAvailable or maxUnavailable",
	},
	Limit: {
		remedy: "wait for the window of --descheduling-interval to move on, or raise the maxNoOfPodsToEvict limit",
	},
	NoRoom: {
		traits: NoWayThere,
		remedy: "add or free a node that suits the pod; try one with reflex plan --add-node-like NODE",
	},
	UnknownFit: {
		remedy: "create or bind what is missing; a required move also goes if the evictor has nodeFit: false",
	},
	UnknownPrices: {
		remedy: "make priceQuery return the prices of the nodes, or remove it; reflex doctor tries the query",
	},
	SmallSaving: {
		traits: Ordinary,
		remedy: "lower the rule's moveCostPercent, or check the node's price with reflex doctor",
	},
	NotCandidate: {
		traits: Ordinary,
		remedy: "change the rule's nodeSelector, or the arg that the reason names",
	},
	BadLanding: {
		traits: NoWayThere,
		remedy: "give the pod a preferred affinity for a better node, or set steering: true if the rule has that arg",
	},
	AwaitingCapacity: {
		remedy: "add a node for the Pending pod; kubectl describe pod says what it lacks",
	},
	Measuring: {
		traits: AwaitsTurn,
		remedy: "wait, or lower the rule's sustainedPolls or anomalyCondition.consecutiveAbnormalities",
	},
	Cooldown: {
		remedy: "wait, or lower cooldown if the rule has that arg",
	},
	NoVictim: {
		remedy: "run reflex explain node NODE to see what keeps each of its pods there",
	},
	Throttled: {
		traits: Fleeting | AwaitsTurn | MayRecover | PassesInPlan | NoWayThere,
		remedy: "wait, or raise evictQPS",
	},
	Refused: {
		remedy: "fix what the API server or its admission webhook objects to; reflex doctor checks the permissions",
	},
	BadAnnotation: {
		remedy: "correct the annotation with kubectl annotate --overwrite",
	},
	Paused: {
		remedy: "remove the annotation " + cluster.PausedAnnotation + ", or " + cluster.PauseAllAnnotation + " on Reflex's namespace",
	},
	Stale: {
		traits: Fleeting | AwaitsTurn | MayRecover,
		remedy: "restore Reflex's connection to the API server; the metric reflex_watch_up shows which watch is down",
	},
	Outage: {
		remedy: "get the nodes Ready; see kubectl get nodes",
	},
	OutsideWindow: {
		traits: WorkloadWide | EndsAtDeadline,
		remedy: "wait, or change maintenanceWindows or the annotation " + cluster.WindowAnnotation,
	},
	BackOff: {
		traits: WorkloadWide | EndsAtDeadline,
		remedy: "wait, or give the workload's annotation " + cluster.ResetAnnotation + " a new value",
	},
	Stuck: {
		traits: WorkloadWide,
		remedy: "find out with kubectl describe pod why the overdue replacement is not Ready",
	},
	RateLimited: {
		traits: WorkloadWide,
		remedy: "wait, or raise the limit in objectLimiters or evictionLimits",
	},
	Concurrency: {
		traits: Ordinary | AwaitsTurn | NoWayThere,
		remedy: "wait for the moves under way, or raise maxMigratingGlobally, maxMigratingPerNamespace or maxMigratingPerNode",
	},
	Unrecorded: {
		traits: Fleeting | Ordinary | AwaitsTurn,
		remedy: "let Reflex write the ConfigMap that --state-configmap names; reflex doctor checks that",
	},
	SurgeUnsafe: {
		remedy: "fix what the reason names, or set evictionPolicy: Eviction",
	},
	Surging: {
		traits: Ordinary,
		remedy: "wait for the replacement to be Ready; if it takes long, see kubectl describe pod",
	},
	Steering: {
		traits: Fleeting | Ordinary | AwaitsTurn,
		remedy: "wait a moment; if it lasts, run reflex doctor to check that Reflex may patch nodes",
	},
	NoReplacement: {
		traits: MayRecover,
		remedy: "fix what the reason names" + orAcceptRisk,
	},
	WouldLoseWork: {
		remedy: "let the pod finish" + orAcceptRisk,
	},
	NewRevision: {
		remedy: "finish the workload's update or run kubectl rollout undo" + orAcceptRisk,
	},
	SlowStart: {
		traits: Fleeting | Ordinary | WorkloadWide | AwaitsTurn,
		remedy: "wait for the moves under way; the metric reflex_optional_moves_allowed shows how many may go at once",
	},
	ReplacementsStuck: {
		traits: WorkloadWide | MayRecover,
		remedy: "find out with kubectl describe pod why the replacements do not start, or scale their workloads down",
	},
	Draining: {
		traits: Ordinary | Fleeting,
		remedy: "wait for reflex drain to end; if it was killed, the node's annotation " + cluster.DrainAnnotation + " expires by itself",
	},
	HandingOver: {
		traits: Fleeting | Ordinary,
		remedy: "wait a moment for the next leader to move it",
	},
}

// Reasons lists every Reason, in alphabetical order.
var Reasons = slices.Sorted(maps.Keys(reasons))

// Is reports whether the reason has the trait.
func (r Reason) Is(trait Trait) bool { return reasons[r].traits&trait != 0 }

// Remedy tells a person what lifts a block of this kind.
func (r Reason) Remedy() string { return reasons[r].remedy }
