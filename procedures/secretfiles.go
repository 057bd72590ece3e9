package procedures

import (
	"context"
	"os"

	"installer/internal/engine"
	"installer/internal/resource"
	"installer/internal/secretfile"
)

// drafter lets a restore write a secret that git cannot be made to ignore. Use it with mindingGit.
func (p *convergence) drafter() secretfile.Drafter {
	if p.restoring != nil {
		return secretfile.DraftAnyway
	}
	return secretfile.Draft
}

// mindingGit is write, with a warning if git would stage the file that it leaves at path.
func (p *convergence) mindingGit(path string, write engine.Action) engine.Action {
	if p.restoring == nil {
		return write
	}
	return resource.Guarded(func(ctx context.Context, do func(context.Context) error) error {
		defer warnIfStaged(ctx, path)
		return do(ctx)
	}, write)
}

func warnIfStaged(ctx context.Context, path string) {
	if _, err := os.Stat(path); err != nil {
		return
	}
	if err := secretfile.Ignore(path); err != nil {
		engine.Warn(ctx, "%s holds secrets and git does not ignore it, so do not commit it (%v)", path, err)
	}
}
