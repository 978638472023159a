package loop

import (
	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/proof"
	"loopx/kernel"
)

// The values of [Refusal.Code]. Each is named for the command line's error_code, so
// CodeLeaseLost is "lease_lost", and docs/scripting.md says what it means. Later releases may add more.
const (
	CodeAlreadyClaimed        = string(kernel.CodeAlreadyClaimed)
	CodeAlreadyExists         = string(kernel.CodeAlreadyExists)
	CodeAmbiguous             = string(kernel.CodeAmbiguous)
	CodeCheckBroken           = string(kernel.CodeCheckBroken)
	CodeCommitFailed          = string(landing.CodeCommitFailed)
	CodeDependencyCycle       = string(kernel.CodeCycle)
	CodeEffectFailed          = string(kernel.CodeEffectFailed)
	CodeEffectUnknown         = string(kernel.CodeEffectUnknown)
	CodeEvidenceRequired      = string(kernel.CodeEvidenceRequired)
	CodeFailed                = string(engine.CodeFailed)
	CodeGateChanged           = string(kernel.CodeGateChanged)
	CodeGatePending           = string(kernel.CodeGatePending)
	CodeGoalAmbiguous         = string(engine.CodeGoalAmbiguous)
	CodeGoalArchived          = string(kernel.CodeGoalArchived)
	CodeGoalComplete          = string(kernel.CodeGoalComplete)
	CodeGoalMismatch          = string(gitstate.CodeOtherGoal)
	CodeGoalPaused            = string(kernel.CodeGoalPaused)
	CodeInterrupted           = string(engine.CodeInterrupted)
	CodeInvalidInput          = string(kernel.CodeInvalid)
	CodeLeaseLost             = string(kernel.CodeLeaseLost)
	CodeMoveUnknown           = string(gitstate.CodeUnknownMove)
	CodeNotARepository        = string(engine.CodeNotRepository)
	CodeNotApproved           = string(kernel.CodeNotApproved)
	CodeNotClaimed            = string(kernel.CodeNotClaimed)
	CodeNotFound              = string(kernel.CodeNotFound)
	CodeNotLanded             = string(engine.CodeNotLanded)
	CodeNotReady              = string(kernel.CodeNotReady)
	CodeNothingToClaim        = string(kernel.CodeNothingToClaim)
	CodeOpIDReused            = string(kernel.CodeOpReused)
	CodeOwnerOnly             = string(kernel.CodeOwnerOnly)
	CodeProtectedChanged      = string(kernel.CodeProtectedChanged)
	CodePushRefused           = string(landing.CodePushRefused)
	CodeQuotaExhausted        = string(kernel.CodeQuotaExhausted)
	CodeReadOnly              = string(engine.CodeReadOnly)
	CodeRemoteRewritten       = string(gitstate.CodeRewritten)
	CodeRemoteUnreachable     = string(gitstate.CodeUnreachable)
	CodeRevertConflict        = string(proof.CodeConflict)
	CodeReviewLapsed          = string(kernel.CodeReviewLapsed)
	CodeSchemaTooNew          = string(kernel.CodeSchemaTooNew)
	CodeSchemaTooOld          = string(kernel.CodeSchemaTooOld)
	CodeSecretDetected        = string(engine.CodeSecret)
	CodeStateDamaged          = string(kernel.CodeDamaged)
	CodeStateMissing          = string(kernel.CodeStateMissing)
	CodeTooLarge              = string(kernel.CodeTooLarge)
	CodeTreeMissing           = string(landing.CodeTreeMissing)
	CodeTurnOpen              = string(kernel.CodeTurnOpen)
	CodeUnsupportedRepository = string(engine.CodeUnsupported)
	CodeUntrustedCommand      = string(engine.CodeUntrusted)
	CodeVerifyFailed          = string(kernel.CodeVerifyFailed)
)
