package github

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The codes of refusals that come from GitHub.
const (
	CodeUnreachable kernel.Code = "remote_unreachable"
	codeDenied      kernel.Code = "github_denied"
	CodeLimited     kernel.Code = "rate_limited"
)

// requestError is a request that gave no answer. It unwraps to a [*kernel.Refusal].
type requestError struct {
	// Status is the reply's, or 0 if none came.
	Status int
	// Until is when a rate limit ends.
	Until   time.Time
	refusal *kernel.Refusal
}

func (e *requestError) Error() string { return e.refusal.Message }
func (e *requestError) Unwrap() error { return e.refusal }

// LimitedUntil gives the end of the rate limit that caused err, or the zero time.
func LimitedUntil(err error) time.Time {
	if e, ok := errors.AsType[*requestError](err); ok {
		return e.Until
	}
	return time.Time{}
}

// hasStatus reports whether GitHub answered with one of the statuses.
func hasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*requestError](err)
	return ok && slices.Contains(statuses, e.Status)
}

// withheld reports that a feature is off, or is not for this token. Asking again will not help.
func withheld(err error) bool {
	return hasStatus(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
}

func limited(until time.Time) *requestError {
	until = until.UTC().Add(time.Second - 1).Truncate(time.Second)
	return &requestError{Until: until, refusal: kernel.Refuse(CodeLimited, "",
		"GitHub's rate limit is reached until %s. Without GH_TOKEN or gh's login it is 60 requests an hour.", until.Format(time.RFC3339))}
}

func unreachable(format string, args ...any) *requestError {
	return &requestError{refusal: kernel.Refuse(CodeUnreachable, "", format, args...)}
}

// explain says what a failed request means, and what to do about it.
func explain(what string, err error) error {
	if own, ok := errors.AsType[*requestError](err); ok {
		return own
	}
	if limit, ok := errors.AsType[*gh.RateLimitError](err); ok { // the last reply used up the quota
		return limited(limit.Rate.Reset.Time)
	}
	reply, ok := errors.AsType[*gh.ErrorResponse](err)
	if !ok {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return unreachable("GitHub gave no answer for %s: %s.", what, words.Line(redact.Mask(err.Error()), 200))
	}
	said := reply.Message
	for _, detail := range reply.Errors {
		said += ": " + detail.Message + detail.Field
	}
	said = words.Line(redact.Mask(said), 300)
	e := &requestError{Status: reply.Response.StatusCode}
	switch e.Status {
	case http.StatusUnauthorized:
		e.refusal = kernel.Refuse(codeDenied, "gh auth login", "GitHub wants a valid token for %s (%s). Set GH_TOKEN, or log in with gh.", what, said)
	case http.StatusForbidden:
		e.refusal = kernel.Refuse(codeDenied, "gh auth status", "The token lacks a permission for %s (%s).", what, said)
	case http.StatusNotFound:
		e.refusal = kernel.Refuse(kernel.CodeNotFound, "gh auth status", "GitHub has no %s, or hides it from this token. A private repository needs GH_TOKEN or gh's login.", what)
	case http.StatusGone:
		e.refusal = kernel.Refuse(kernel.CodeNotFound, "", "%s was deleted on GitHub.", what)
	case http.StatusUnprocessableEntity:
		e.refusal = kernel.Refuse(kernel.CodeInvalid, "", "GitHub refused %s (%s).", what, said)
	default:
		e.refusal = unreachable("GitHub answered %d for %s. Try again later.", e.Status, what).refusal
	}
	return e
}
