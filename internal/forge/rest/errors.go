package rest

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// HasStatus reports whether the forge answered with one of the statuses.
func HasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*forge.RequestError](err)
	return ok && slices.Contains(statuses, e.Status)
}

// Withheld reports whether a feature is off, or is not for this token. Asking again will not help.
func Withheld(err error) bool {
	return HasStatus(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
}

func (a Access) limited(until time.Time) *forge.RequestError {
	until = until.UTC().Add(time.Second - 1).Truncate(time.Second)
	advice := ""
	if a.Token == "" {
		advice = " It is much higher with " + a.TokenFrom + "."
	}
	return &forge.RequestError{Until: until, Refusal: kernel.Refuse(forge.CodeLimited, "", "%s's rate limit is reached until %s.%s", a.Name, until.Format(time.RFC3339), advice)}
}

// Unreachable returns a failure that time may cure.
func Unreachable(format string, args ...any) *forge.RequestError {
	return &forge.RequestError{Refusal: kernel.Refuse(forge.CodeUnreachable, "", format, args...)}
}

// explain says what a failed request means, and what to do about it.
func (a Access) explain(what string, err error) error {
	if own, ok := errors.AsType[*forge.RequestError](err); ok {
		return own
	}
	if limit, ok := errors.AsType[*gh.RateLimitError](err); ok { // the last reply used up the quota
		return a.limited(limit.Rate.Reset.Time)
	}
	reply, ok := errors.AsType[*gh.ErrorResponse](err)
	if !ok {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return Unreachable("%s gave no answer for %s: %s.", a.Name, what, words.Line(redact.Mask(err.Error()), 200))
	}
	said := reply.Message
	for _, detail := range reply.Errors {
		said += ": " + detail.Message + detail.Field
	}
	said = words.Line(redact.Mask(said), 300)
	e := &forge.RequestError{Status: reply.Response.StatusCode}
	switch e.Status {
	case http.StatusUnauthorized:
		e.Refusal = kernel.Refuse(forge.CodeDenied, a.LoginHint, "%s wants a valid token for %s (%s). loopx takes it from %s.", a.Name, what, said, a.TokenFrom)
	case http.StatusForbidden:
		e.Refusal = kernel.Refuse(forge.CodeDenied, a.StatusHint, "The token lacks a permission for %s (%s).", what, said)
	case http.StatusNotFound:
		e.Refusal = kernel.Refuse(kernel.CodeNotFound, a.StatusHint, "%s has no %s, or hides it from this token. A private repository needs %s.", a.Name, what, a.TokenFrom)
	case http.StatusGone:
		e.Refusal = kernel.Refuse(kernel.CodeNotFound, "", "%s was deleted on %s.", what, a.Name)
	case http.StatusUnprocessableEntity, http.StatusConflict:
		e.Refusal = kernel.Refuse(kernel.CodeInvalid, "", "%s refused %s (%s).", a.Name, what, said)
	default:
		e.Refusal = Unreachable("%s answered %d for %s. Try again later.", a.Name, e.Status, what).Refusal
	}
	return e
}
