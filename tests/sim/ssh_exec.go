package sim

// execScript follows exec.sh, for `hostname` and for one command that the simulator knows.
func execScript(c *call) error {
	argv := split(c.env["INSTALLER_COMMAND"])[0]
	output, err := c.name+"\n", error(nil)
	if argv[0] != "hostname" {
		output, err = (&call{host: c.host, session: c.session, ctx: c.ctx, argv: argv}).execute()
	}
	code, complaint := status(err)
	return c.print("%d %d 0 0\n%s%s", code, len(output), output, complaint)
}
