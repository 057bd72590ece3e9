package sim

// Point is a moment in the life of a command, or of a request to the API, that changes something.
type Point struct {
	Host, Command string
	Moment        Moment
}

func (p Point) String() string { return string(p.Moment) + " " + p.Command + " on " + p.Host }

// Moment says how much of a command has taken effect. Its answer has never left.
type Moment string

// The moments. Only a command that takes time has a During, and it may have several.
const (
	Before Moment = "before"
	During Moment = "during"
	After  Moment = "after"
)

// Blow is what goes wrong at a Point.
type Blow string

// The blows. A host that loses power is back at once.
const (
	Spare    Blow = ""
	CutLink  Blow = "cut link"
	CutPower Blow = "cut power"
)

// Sabotage has decide choose a blow at every Point from now on. It must not call the World.
// To kill the installer there, it ends the context that Connector was given.
func (w *World) Sabotage(decide func(Point) Blow) {
	defer w.lock()()
	w.saboteur = decide
}

func (h *host) reach(moment Moment, command string) {
	if h.saboteur == nil {
		return
	}
	switch h.saboteur(Point{h.name, command, moment}) {
	case CutLink:
		h.dropConnections()
	case CutPower:
		h.powerCycle()
	}
}
