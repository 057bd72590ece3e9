package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"installer/internal/diag"
	"installer/internal/report"
	"installer/procedures"
)

// subject names the cluster that the session works on.
func (s *session) subject() string {
	if s.cluster == nil {
		return s.cli.Args().First() // a federation, or its member
	}
	return s.cluster.Inventory.Name
}

func (s *session) review(ctx context.Context, procedure *procedures.Procedure) (*procedures.Review, error) {
	review, err := procedure.Review(ctx, s.cluster)
	if err == nil {
		review.Subject = s.subject()
	}
	return review, err
}

// show prints a procedure's plan as the command's result, and reports whether it has any change.
func (s *session) show(ctx context.Context, procedure *procedures.Procedure) (differs bool, err error) {
	review, err := s.review(ctx, procedure)
	if err != nil {
		return false, err
	}
	write := s.writePlan
	if wantsJSON(s.cli) {
		write = s.writePlanJSON
	}
	return review.Differs(), errors.Join(review.Failed, write(s.cli.App.Writer, procedure, review))
}

func (s *session) writePlan(w io.Writer, procedure *procedures.Procedure, review *procedures.Review) error {
	if procedure.Preview != nil {
		fmt.Fprintln(w, s.reporter.Redact(procedure.Preview.String()))
	}
	return report.Plan(w, review.Result, s.reporter.Redact)
}

func (s *session) writePlanJSON(w io.Writer, procedure *procedures.Procedure, review *procedures.Review) error {
	if procedure.Preview == nil {
		return report.PlanJSON(w, review.Result, s.reporter.Redact)
	}
	var plan bytes.Buffer
	var document map[string]json.RawMessage
	preview, err := json.Marshal(procedure.Preview)
	err = errors.Join(err, report.PlanJSON(&plan, review.Result, s.reporter.Redact),
		json.Unmarshal(plan.Bytes(), &document), json.Unmarshal(preview, &document))
	if err != nil {
		return err
	}
	return printJSON(s.cli, document)
}

// admit lets a procedure start if its review finds nothing in the way and, where the command asks, the user agrees.
func (s *session) admit(ctx context.Context, procedure *procedures.Procedure, asks bool) error {
	review, err := s.review(ctx, procedure)
	if err == nil && asks {
		err = s.writePlan(s.cli.App.ErrWriter, procedure, review)
	}
	if err == nil {
		err = review.Obstacle()
	}
	if err != nil || !asks || s.cli.Bool("yes") || !review.Differs() && review.Failed == nil {
		return err
	}
	fmt.Fprint(s.cli.App.ErrWriter, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return diag.Refuse("not confirmed; nothing was changed")
}
