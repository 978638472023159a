package loop

import "loopx/internal/engine"

// Refusal is a no, or a failure, with its cause and the next step.
type Refusal struct {
	// Code is the command line's error_code, such as [CodeAlreadyClaimed].
	Code    string
	Message string
	// Hint, if there is one, is the command to run next.
	Hint string

	cause error
}

func (r *Refusal) Error() string { return r.Message }

// Unwrap lets [errors.Is] find the cause, such as a context's error.
func (r *Refusal) Unwrap() error { return r.cause }

func refusal(err error) error {
	if err == nil {
		return nil
	}
	no := engine.Explain(err)
	return &Refusal{Code: string(no.Code), Message: no.Message, Hint: no.Hint, cause: err}
}
