package share

import (
	"cmp"
	"context"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/git/transport"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// ChooseRef returns the ref of the branch in which a goal is to be shared, or "" for none. named
// is what the owner typed. It refuses a branch that has anything but this goal.
func ChooseRef(ctx context.Context, g *engine.Goal, remote, named string) (string, error) {
	if named == "" {
		return g.SharedIn(), nil
	}
	repo, branch := g.Project().Repo(), strings.TrimPrefix(named, "refs/heads/")
	ref, hint := "refs/heads/"+branch, "loopx share --ref loopx-state/"+g.ID()
	_, malformed := repo.Run(ctx, nil, "check-ref-format", ref)
	switch through, err := g.SharedThrough(); {
	case err != nil:
		return "", err
	case malformed != nil, strings.HasPrefix(branch, "refs/"), strings.HasPrefix(branch, "-"), branch == "HEAD":
		return "", kernel.Refuse(kernel.CodeInvalid, hint, "%q is not the name of a branch. A tag will not do, since git does not expect one to move.", words.Line(named, 100))
	case strings.HasPrefix(branch+"/", "loopx/"):
		return "", kernel.Refuse(kernel.CodeInvalid, hint, "The branches under loopx/ have the work of parallel runs. Choose another name.")
	case through != "" && g.SharedIn() != ref:
		return "", kernel.Refuse(kernel.CodeAlreadyExists, "loopx unshare", "Goal %s is shared in %s. Unshare it first.", g.ID(), cmp.Or(g.SharedIn(), g.Stored().Ref()))
	case through != "":
		return ref, nil
	}
	patience, _ := g.Project().RemoteTimeout() // sync reports a bad one
	tips, err := transport.Remote{Repo: repo, Name: remote, Patience: cmp.Or(patience, transport.UsualPatience)}.Tips(ctx, ref)
	if err != nil {
		return "", kernel.Refuse(engine.CodeUnreachable, "git ls-remote", "The remote %s cannot be reached: %s.", remote, err)
	}
	if local, _ := repo.Ref(ref); local != "" { // an absent one is what is hoped for
		return "", kernel.Refuse(kernel.CodeAlreadyExists, hint, "This clone has a branch %s. The goal needs a new one to itself.", branch)
	}
	if tips[ref] == "" {
		return ref, nil
	}
	if _, err := repo.Run(ctx, nil, "merge-base", "--is-ancestor", string(tips[ref]), g.Stored().Ref()); err != nil {
		return "", kernel.Refuse(kernel.CodeAlreadyExists, hint, "%s has a branch %s, which is not this goal's history. The goal needs a new one to itself.", remote, branch)
	}
	return ref, nil
}
