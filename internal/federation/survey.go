package federation

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"installer/internal/diag"
	"installer/internal/engine"
)

// findImages fills in the images that were not named with those that the host cluster runs.
func (p *controlPlane) findImages(ctx context.Context) error {
	var f problems
	for _, wanted := range []struct {
		image              *string
		flag, label, value string
		container          string
	}{
		{&p.Image, "--image", "component", "kube-apiserver", "kube-apiserver"},
		{&p.EtcdImage, "--etcd-image", "component", "etcd", "etcd"},
		{&p.DNSImage, "--dns-image", "k8s-app", "kube-dns", "coredns"},
	} {
		if *wanted.image != "" || wanted.container == "etcd" && p.EtcdServers != "" {
			continue
		}
		selector := labels.Set{wanted.label: wanted.value}
		pods, err := list[corev1.Pod](ctx, p.host.core("Pod", metav1.NamespaceSystem, ""), selector)
		if err != nil {
			return err
		}
		for _, pod := range pods {
			for _, container := range pod.Spec.Containers {
				if container.Name == wanted.container {
					*wanted.image = max(*wanted.image, container.Image) // the same choice in every run
				}
			}
		}
		f.when(*wanted.image == "", "%s shows no %s pod in kube-system to take the image from; name one with %s",
			p.host.Name, wanted.container, wanted.flag)
	}
	return f.refusal()
}

// Where a federation keeps its members.
const (
	inClaim = "on a volume"
	inPod   = "in its pod (--etcd-persistent-storage=false)"
	inEtcd  = "in your etcd (--etcd-servers)"
)

// checkSameStore refuses flags that would start a running federation on an empty etcd, and so empty its zone.
func (p *controlPlane) checkSameStore(ctx context.Context) error {
	r := p.host.deployment(p.Namespace, p.Name+apiSuffix)
	server, err := get[appsv1.Deployment](ctx, r)
	if server == nil || err != nil {
		return err
	}
	live, wanted := inEtcd, inEtcd
	for _, volume := range server.Spec.Template.Spec.Volumes {
		if volume.Name == dataVolume && volume.PersistentVolumeClaim != nil {
			live = inClaim
		} else if volume.Name == dataVolume {
			live = inPod
		}
	}
	if p.Persistent {
		wanted = inClaim
	} else if p.EtcdServers == "" {
		wanted = inPod
	}
	if live != wanted {
		return diag.Refuse("%s keeps its members %s, and would lose them %s; "+
			"to start over, delete the Deployment %s first", p.Name, live, wanted, r.Path())
	}
	return nil
}

// checkStorage refuses a claim that nothing would bind, and settings that would drop an existing federation's members.
func (p *controlPlane) checkStorage(ctx context.Context) error {
	claim, err := get[corev1.PersistentVolumeClaim](ctx, p.claimRef())
	switch {
	case err != nil:
		return err
	case claim != nil && !p.Persistent:
		return diag.Refuse("the members of %s are kept in the claim %s; to start over without it, "+
			"delete it and the Deployment %s first", p.Name, p.claimRef().Path(), p.Name+apiSuffix)
	}
	switch err := p.checkSameStore(ctx); {
	case err != nil:
		return err
	case claim != nil:
		class := ptr.Deref(claim.Spec.StorageClassName, "")
		if !claim.Spec.Resources.Requests.Storage().Equal(p.capacity) || p.StorageClass != "" && class != p.StorageClass {
			engine.Warn(ctx, "the claim %s exists, and keeps its size and class", p.claimRef().Path())
		}
		return nil
	case p.Persistent:
		return p.chooseClass(ctx)
	case p.EtcdServers == "":
		engine.Warn(ctx, "with no persistent storage, the federation forgets its members whenever its pod is replaced")
	}
	return nil
}

func (p *controlPlane) chooseClass(ctx context.Context) error {
	const remedy = "name another with --etcd-pv-storage-class, or pass --etcd-persistent-storage=false"
	classes, err := list[storagev1.StorageClass](ctx, p.host.Named("storage.k8s.io/v1", "StorageClass", "", ""), nil)
	if err != nil {
		return err
	}
	// Of several defaults, Kubernetes takes the newest.
	slices.SortStableFunc(classes, func(a, b storagev1.StorageClass) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	i := slices.IndexFunc(classes, func(class storagev1.StorageClass) bool {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true"
		return class.Name == p.StorageClass || p.StorageClass == "" && isDefault
	})
	switch {
	case i < 0 && p.StorageClass == "":
		return diag.Refuse("%s has no default StorageClass for etcd's volume; make one, %s", p.host.Name, remedy)
	case i < 0:
		return diag.Refuse("%s has no StorageClass %q; make it, %s", p.host.Name, p.StorageClass, remedy)
	}
	if p.StorageClass = classes[i].Name; classes[i].Provisioner != "kubernetes.io/no-provisioner" {
		return nil
	}
	volumes, err := list[corev1.PersistentVolume](ctx, p.host.core("PersistentVolume", "", ""), nil)
	if err != nil || slices.ContainsFunc(volumes, p.fits) {
		return err
	}
	return diag.Refuse("the StorageClass %s of %s has no provisioner and no free PersistentVolume of %s; add one, %s",
		p.StorageClass, p.host.Name, p.Capacity, remedy)
}

func (p *controlPlane) fits(volume corev1.PersistentVolume) bool {
	spec, claim := volume.Spec, p.claimRef()
	free := spec.ClaimRef == nil ||
		spec.ClaimRef.UID == "" && spec.ClaimRef.Namespace == claim.Namespace && spec.ClaimRef.Name == claim.Name
	return free && spec.StorageClassName == p.StorageClass && spec.Capacity.Storage().Cmp(p.capacity) >= 0 &&
		slices.Contains(spec.AccessModes, corev1.ReadWriteOnce)
}
