package reactors

import (
	"fmt"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const requiredAffinity = "requiredDuringSchedulingIgnoredDuringExecution"

// nodeAffinity moves the pods whose node no longer has the labels they ask for.
type nodeAffinity struct {
	policy.Selection
	Types      []string        `json:"nodeAffinityType"`
	SettleTime metav1.Duration `json:"settleTime"`
}

func (r *nodeAffinity) Complete(path *field.Path) field.ErrorList {
	errs := append(r.Selection.Complete(path), policy.NotNegative(r.SettleTime, path.Child("settleTime"))...)
	if len(r.Types) == 0 {
		errs = append(errs, field.Required(path.Child("nodeAffinityType"), "list "+requiredAffinity))
	}
	for i, affinityType := range r.Types {
		if affinityType != requiredAffinity {
			errs = append(errs, field.NotSupported(path.Child("nodeAffinityType").Index(i), affinityType, []string{requiredAffinity}))
		}
	}
	return errs
}

func (r *nodeAffinity) Concerns(_ *rule.View, change cluster.Change) (rule.Subject, bool) {
	return nodeOrPod(change, cluster.NodeLabelsChanged)
}

func (r *nodeAffinity) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return judgeEach(candidates(view, subject, &r.Selection, nil), func(pod *cluster.Pod) *rule.Proposal {
		node := view.Node(pod.Node)
		if pod.Finished() || pod.MatchesNode(node) {
			return nil
		}
		return &rule.Proposal{
			Pod:     pod,
			Cause:   fmt.Sprintf("node %s no longer matches the pod's nodeSelector or required node affinity", node.Name),
			Wait:    settling(view, pod, node.LabelsSince(pod.NodeLabelKeys), r.SettleTime.Duration),
			MustFit: true,
			Helps:   view.InScope,
		}
	})
}
