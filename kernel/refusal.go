package kernel

import (
	"errors"
	"fmt"
	"slices"
)

// Code tells refusals apart for programs.
type Code string

// The codes of the kernel's refusals.
const (
	CodeAlreadyClaimed   Code = "already_claimed"
	CodeAlreadyExists    Code = "already_exists"
	CodeAmbiguous        Code = "ambiguous"
	CodeCheckBroken      Code = "check_broken"
	CodeCycle            Code = "dependency_cycle"
	CodeDamaged          Code = "state_damaged"
	CodeEvidenceRequired Code = "evidence_required"
	CodeGateChanged      Code = "gate_changed"
	CodeGatePending      Code = "gate_pending"
	CodeGoalArchived     Code = "goal_archived"
	CodeGoalComplete     Code = "goal_complete"
	CodeGoalPaused       Code = "goal_paused"
	CodeInvalid          Code = "invalid_input"
	CodeLeaseLost        Code = "lease_lost"
	CodeNotClaimed       Code = "not_claimed"
	CodeNotFound         Code = "not_found"
	CodeNothingToClaim   Code = "nothing_to_claim"
	CodeNotReady         Code = "not_ready"
	CodeOpReused         Code = "op_id_reused"
	CodeOwnerOnly        Code = "owner_only"
	CodeProtectedChanged Code = "protected_changed"
	CodeQuotaExhausted   Code = "quota_exhausted"
	CodeReviewLapsed     Code = "review_lapsed"
	CodeSchemaTooNew     Code = "schema_too_new"
	CodeSchemaTooOld     Code = "schema_too_old"
	CodeStateMissing     Code = "state_missing"
	CodeTooLarge         Code = "too_large"
	CodeTurnOpen         Code = "turn_open"
	CodeVerifyFailed     Code = "verify_failed"
)

// Refusal is a no, with its cause and the command to run next.
type Refusal struct {
	Code    Code   `yaml:"code"`
	Message string `yaml:"message"`
	Hint    string `yaml:"hint,omitempty"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a refusal whose hint is the command to run next.
func Refuse(code Code, hint, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...), Hint: hint}
}

// Invalid refuses bad input. The front end knows which help to point to.
func Invalid(format string, args ...any) error { return Refuse(CodeInvalid, "", format, args...) }

// IsRefusal reports whether err is a refusal with one of the codes.
func IsRefusal(err error, codes ...Code) bool {
	no, ok := errors.AsType[*Refusal](err)
	return ok && slices.Contains(codes, no.Code)
}
