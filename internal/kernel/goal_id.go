package kernel

// CheckGoalID refuses an id that cannot name a goal's ref.
func CheckGoalID(id string) error { return checkID("goal", id) }
