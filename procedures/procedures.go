// Package procedures has one procedure for each command that changes a cluster. A procedure takes a snapshot of the
// cluster (package observe), lists the phases that make its graph (package phase), and changes nothing itself.
// Its arguments are internal types, so no other module can call it.
package procedures
