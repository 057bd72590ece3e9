package sim

import "strings"

func gateCommands() map[string]command { return map[string]command{"gate": reads(gate)} }

// gate knows one command: `! grep -q TEXT FILE`, which fails while the file has the text.
func gate(c *call) error {
	words := strings.Fields(c.env["GATE"])
	if len(words) != 5 || strings.Join(words[:3], " ") != "! grep -q" {
		return exit(127, "%v", c.fault("the simulator does not know the gate %q", c.env["GATE"]))
	}
	if strings.Contains(c.read(words[4]), words[3]) {
		return exit(1, "")
	}
	return nil
}

// Nodes returns, for each Node, the version of its kubelet and whether it is cordoned.
func (w *World) Nodes() map[string]string {
	defer w.lock()()
	nodes := map[string]string{}
	for _, h := range w.hosts {
		if node := h.node(); node != nil && node.Spec.Unschedulable {
			nodes[h.name] = node.Status.NodeInfo.KubeletVersion + " cordoned"
		} else if node != nil {
			nodes[h.name] = node.Status.NodeInfo.KubeletVersion
		}
	}
	return nodes
}

// WriteFile is an edit by hand.
func (w *World) WriteFile(name, path, content string) {
	defer w.lock()()
	w.named[name].write(path, content)
}
