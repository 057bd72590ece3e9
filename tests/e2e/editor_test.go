//go:build e2e

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const languageServer = "yaml-language-server@1.25.0"

// TestEditor gives the files that init writes to the real yaml-language-server. It needs npm, and no hosts.
func TestEditor(t *testing.T) {
	skipIfShort(t)
	folder := t.TempDir()
	binary := cmp.Or(os.Getenv("INSTALLER"), "bin/installer")
	if !filepath.IsAbs(binary) {
		binary = filepath.Join("../..", binary)
	}
	if output, err := exec.Command(binary, "init", "-c", filepath.Join(folder, "cluster.yaml")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	e := startEditor(t, folder)
	starter := e.read(filepath.Join(folder, "cluster.yaml"))
	link, _, _ := strings.Cut(starter, "\n")
	gates := strings.Replace(starter, "  kubeadm:\n", "  kubeadm:\n    featureGates:\n      ¦\n", 1)

	for text, wanted := range map[string][]string{
		gates: {"ControlPlaneKubeletLocalMode"},
		strings.Replace(starter, "[balancer, control-plane, worker]", "\n      - ¦", 1):          {"balancer", "control-plane", "worker"},
		link + "\nservices:\n  kubeadm_kube-proxy:\n    ipvs:\n      ¦\n":                        {"strictARP"},
		link + "\npools:\n  a:\n    services:\n      kubeadm_kubelet:\n        hairpinMode: ¦\n": {"hairpin-veth"},
		link + "\nplugins:\n  ¦\n": {"calico", "cilium", "routed", "local-path-provisioner"},
	} {
		var completion struct{ Items []struct{ Label string } }
		e.ask("completion", text, &completion)
		for _, label := range wanted {
			if !slices.Contains(completion.Items, struct{ Label string }{label}) {
				t.Errorf("%s is not among %v", label, completion.Items)
			}
		}
	}

	var hover struct{ Contents struct{ Value string } }
	e.ask("hover", strings.Replace(gates, "¦", "ControlPlane¦KubeletLocalMode: true", 1), &hover)
	shown := strings.ReplaceAll(hover.Contents.Value, `\`, "")
	if !strings.Contains(shown, "kubelet") || !strings.Contains(shown, "Kubernetes 1.31 to") || !strings.Contains(shown, "Default: true") {
		t.Errorf("the gate's hover lacks its meaning, versions or default: %q", shown)
	}

	misspelt := strings.Replace(starter, "[balancer, control-plane, worker]", "[balancer, control-plane, wroker]", 1)
	above, _, _ := strings.Cut(misspelt, "wroker")
	line := strings.Count(above, "\n")
	if _, got := e.open(misspelt); len(got) == 0 || got[0].Range.Start.Line != line || !strings.Contains(got[0].Message, "worker") {
		t.Errorf("want the roles named on line %d, got %+v", line, got)
	}

	ours, _ := filepath.Glob("../../examples/*.yaml")
	theirs, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("SHARED"), "../../../shared"), "data/kubemarine/*.yaml"))
	t.Logf("%d examples, and %d of KubeMarine's", len(ours), len(theirs))
	for _, path := range slices.Concat(ours, theirs, []string{filepath.Join(folder, "cluster.yaml")}) {
		if _, got := e.open(link + "\n" + strings.ReplaceAll(e.read(path), "# yaml-language-server:", "#")); len(got) > 0 {
			t.Errorf("%s: %+v", path, got)
		}
	}
}

// editor speaks the Language Server Protocol to the server's standard input and output.
type editor struct {
	*testing.T
	folder string
	in     io.Writer
	out    *textproto.Reader
	serial int
}

type editorPosition struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type editorComplaint struct {
	Range   struct{ Start editorPosition }
	Message string
}

type editorMessage struct {
	ID     *int
	Method string
	Result json.RawMessage
	Error  any
	Params json.RawMessage
}

func startEditor(t *testing.T, folder string) *editor {
	prefix := filepath.Join(cmp.Or(os.Getenv("LAB_CACHE"), "/var/cache/installer-lab"), "parts", languageServer)
	program := filepath.Join(prefix, "node_modules/.bin/yaml-language-server")
	if _, err := os.Stat(program); err != nil {
		npm := exec.Command("npm", "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", languageServer)
		if output, err := npm.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	server := exec.CommandContext(ctx, program, "--stdio")
	server.Stderr = os.Stderr
	in, _ := server.StdinPipe() // these fail only after Start
	out, _ := server.StdoutPipe()
	e := &editor{T: t, folder: folder, in: in, out: textproto.NewReader(bufio.NewReader(out))}
	e.must(server.Start())
	t.Cleanup(func() {
		stop()
		_ = server.Wait()
	})
	capabilities := map[string]any{"workspace": map[string]any{"configuration": true}}
	e.call("initialize", map[string]any{"rootUri": "file://" + folder, "capabilities": capabilities}, new(any))
	e.send(map[string]any{"method": "initialized", "params": struct{}{}})
	return e
}

func (e *editor) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *editor) read(path string) string {
	text, err := os.ReadFile(path)
	e.must(err)
	return string(text)
}

func (e *editor) send(message map[string]any) {
	message["jsonrpc"] = "2.0"
	body, _ := json.Marshal(message)
	_, err := fmt.Fprintf(e.in, "Content-Length: %d\r\n\r\n%s", len(body), body)
	e.must(err)
}

// receive returns the next answer or notification. It answers the server's own requests, and turns off its catalogues of schemas, which it would download.
func (e *editor) receive() (message editorMessage) {
	header, err := e.out.ReadMIMEHeader()
	e.must(err)
	length, _ := strconv.Atoi(header.Get("Content-Length"))
	body := make([]byte, length)
	_, err = io.ReadFull(e.out.R, body)
	e.must(err)
	e.must(json.Unmarshal(body, &message))
	if message.ID == nil || message.Method == "" {
		return message
	}
	var asked struct{ Items []struct{ Section string } }
	_ = json.Unmarshal(message.Params, &asked) // other requests have no items
	var settings []any
	for _, item := range asked.Items {
		off := map[string]any{"enable": false}
		section := map[string]any{"schemaStore": off, "kubernetesCRDStore": off, "validate": true, "hover": true, "completion": true}
		settings = append(settings, map[string]any{"yaml": section}[item.Section])
	}
	e.send(map[string]any{"id": *message.ID, "result": settings})
	return e.receive()
}

func (e *editor) call(method string, params, result any) {
	e.serial++
	e.send(map[string]any{"id": e.serial, "method": method, "params": params})
	for {
		if message := e.receive(); message.Error != nil {
			e.Fatalf("%s: %v", method, message.Error)
		} else if message.ID != nil && *message.ID == e.serial {
			e.must(json.Unmarshal(message.Result, result))
			return
		}
	}
}

// open shows the server a new file beside the schema, and returns what it finds wrong.
func (e *editor) open(text string) (uri string, complaints []editorComplaint) {
	e.serial++
	uri = fmt.Sprintf("file://%s/%d.yaml", e.folder, e.serial)
	e.send(map[string]any{"method": "textDocument/didOpen", "params": map[string]any{
		"textDocument": map[string]any{"uri": uri, "languageId": "yaml", "version": 1, "text": text},
	}})
	for {
		var published struct {
			URI         string
			Diagnostics []editorComplaint
		}
		if message := e.receive(); message.Method == "textDocument/publishDiagnostics" {
			if e.must(json.Unmarshal(message.Params, &published)); published.URI == uri {
				return uri, published.Diagnostics
			}
		}
	}
}

// ask makes a request at the cursor, which the text marks with ¦.
func (e *editor) ask(what, text string, result any) {
	before, after, _ := strings.Cut(text, "¦")
	uri, _ := e.open(before + after)
	cursor := editorPosition{strings.Count(before, "\n"), len(before) - strings.LastIndex(before, "\n") - 1}
	e.call("textDocument/"+what, map[string]any{"textDocument": map[string]any{"uri": uri}, "position": cursor}, result)
}
