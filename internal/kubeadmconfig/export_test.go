package kubeadmconfig

// MovedProbes is for the tests, which are external because they use enrichment, and that imports this package.
var MovedProbes = movedProbes
