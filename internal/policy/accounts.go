package policy

import (
	"installer/internal/inventory"
	"installer/internal/overlay"
)

const rbacGroup = "rbac.authorization.k8s.io"

// AccountKinds lists the kinds of an account's objects, in their order.
func AccountKinds() []string { return []string{"ServiceAccount", "ClusterRoleBinding", "Secret"} }

// AccountObjects returns an account's ServiceAccount, ClusterRoleBinding and Secret: its configs, with what they lack.
func AccountObjects(account inventory.Account) (identity, binding, token overlay.Document) {
	complete := func(index int, defaults overlay.Document) overlay.Document {
		defaults["kind"] = AccountKinds()[index]
		if index >= len(account.Configs) {
			return overlay.Copy(defaults)
		}
		return overlay.Merge(defaults, nil, account.Configs[index])
	}
	metadata := overlay.Document{"name": account.Name, "namespace": account.Namespace}
	identity = complete(0, overlay.Document{"apiVersion": "v1", "metadata": metadata})
	name := overlay.Get[string](identity, "metadata", "name")
	namespace := overlay.Get[string](identity, "metadata", "namespace")

	annotations := overlay.Document{"kubernetes.io/service-account.name": name}
	token = complete(2, overlay.Document{
		"apiVersion": "v1", "type": "kubernetes.io/service-account-token",
		"metadata": overlay.Document{"name": account.Name + "-token", "namespace": namespace, "annotations": annotations},
	})
	if len(overlay.Get[[]any](identity, "secrets")) == 0 {
		identity["secrets"] = []any{overlay.Document{"name": overlay.Get[string](token, "metadata", "name")}}
	}

	binding = complete(1, clusterRoleBinding(account.Name, account.Role, overlay.Document{"kind": "ServiceAccount"}))
	overlay.Set(binding, nil, "metadata", "namespace")
	subjects := overlay.Get[[]any](binding, "subjects")
	for i, item := range subjects {
		subject, _ := item.(overlay.Document)
		defaults := overlay.Document{"kind": "ServiceAccount", "name": name, "namespace": namespace}
		if kind := subject["kind"]; kind == "User" || kind == "Group" {
			defaults = overlay.Document{"apiGroup": rbacGroup} // as the API server fills it in
		}
		subjects[i] = overlay.Merge(defaults, nil, subject)
	}
	return identity, binding, token
}

// AccessObjects returns all the objects that the rbac section asks for, in the order to create them in.
func AccessObjects(inv *inventory.Cluster) []overlay.Document {
	var objects []overlay.Document
	for _, account := range inv.RBAC.Accounts {
		identity, binding, token := AccountObjects(account)
		objects = append(objects, identity, binding, token)
	}
	if ChoosesIssuerDiscovery(inv) && !inv.RBAC.AuthenticatedIssuerDiscovery {
		anybody := overlay.Document{"apiGroup": rbacGroup, "kind": "Group", "name": "system:unauthenticated"}
		objects = append(objects,
			clusterRoleBinding("installer:unauthenticated-issuer-discovery", "system:service-account-issuer-discovery", anybody))
	}
	return objects
}

// ChoosesIssuerDiscovery reports whether the user has said who may read the issuer's discovery document.
func ChoosesIssuerDiscovery(inv *inventory.Cluster) bool {
	return inv.SetByUser["rbac.authenticated-issuer-discovery"]
}

func clusterRoleBinding(name, role string, subject overlay.Document) overlay.Document {
	return overlay.Document{
		"apiVersion": rbacGroup + "/v1", "kind": "ClusterRoleBinding", "metadata": overlay.Document{"name": name},
		"roleRef": overlay.Document{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": role}, "subjects": []any{subject},
	}
}
