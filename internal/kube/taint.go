package kube

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// parseTaints reads kubectl's syntax: key[=value]:Effect adds, and key[=value][:Effect]- removes.
func parseTaints(specs []string) (add, remove []corev1.Taint, err error) {
	effects := []corev1.TaintEffect{
		corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute,
	}
	for _, spec := range specs {
		text, removal := strings.CutSuffix(spec, "-")
		pair, effect, hasEffect := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
			return nil, nil, fmt.Errorf("taint %q: %s", spec, problems[0])
		}
		if (hasEffect || !removal) && !slices.Contains(effects, taint.Effect) {
			return nil, nil, fmt.Errorf("taint %q needs one of the effects :NoSchedule, :PreferNoSchedule and :NoExecute", spec)
		}
		if removal {
			remove = append(remove, taint)
			continue
		}
		if slices.ContainsFunc(add, func(t corev1.Taint) bool { return t.MatchTaint(&taint) && t.Value != value }) {
			return nil, nil, fmt.Errorf("taint %s is given two values", taintID(taint))
		}
		add = append(add, taint)
	}
	return add, remove, nil
}

// taintID is what a node can have only one of.
func taintID(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

func removes(removals []corev1.Taint, taint corev1.Taint) bool {
	return slices.ContainsFunc(removals, func(removal corev1.Taint) bool {
		return removal.Key == taint.Key && (removal.Effect == "" || removal.Effect == taint.Effect)
	})
}

// Evicting returns those of the taints, in kubectl's syntax, that evict the pods which do not tolerate them.
func Evicting(specs []string) []corev1.Taint {
	add, _, _ := parseTaints(specs) // enrichment has checked them
	return slices.DeleteFunc(add, func(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectNoExecute })
}
