package plugins

import "installer/internal/kube/object"

func dashboardSteps(p *plugin) []step {
	settings := p.set.inv.Plugins.Dashboard
	const name = "kubernetes-dashboard"
	return []step{customized(&settings.Builtin, func(m *manifest) {
		setPodSecurity(m.find("Namespace", name), "baseline")
		m.override(m.find("Deployment", name), settings.Dashboard)
		m.override(m.find("Deployment", "dashboard-metrics-scraper"), settings.Scraper)
		delete(m.find("Secret", name+"-csrf"), "data") // the dashboard fills it in, which is no drift
		m.add(object.New("networking.k8s.io/v1", "Ingress", "", object.Object(settings.Ingress).Name(), settings.Ingress))
	}, &settings)}
}
