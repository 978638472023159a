package gitdb

// Diff visits, in git's order, each file that differs between two trees, with its
// object in each, or "" where it has none. Those are equal if only its mode differs.
// The empty ID is the empty tree. Subtrees that are equal are not read. An error
// from visit ends the walk and is returned as it is.
func (r *Repo) Diff(from, to ID, visit func(path string, before, after ID) error) error {
	return r.diff("", from, to, visit)
}

func (r *Repo) diff(dir string, from, to ID, visit func(path string, before, after ID) error) error {
	if from == to {
		return nil
	}
	olds, err := r.tree(from)
	if err != nil {
		return atPath(dir, err)
	}
	news, err := r.tree(to)
	if err != nil {
		return atPath(dir, err)
	}
	for len(olds)+len(news) > 0 {
		order := len(news) - len(olds) // when either is used up, the other is next
		if len(olds) > 0 && len(news) > 0 {
			order = compareEntries(olds[0], news[0])
		}
		var before, after, either treeEntry
		if order <= 0 {
			before, either, olds = olds[0], olds[0], olds[1:]
		}
		if order >= 0 {
			after, either, news = news[0], news[0], news[1:]
		}
		switch {
		case before == after:
		case either.isDir():
			err = r.diff(dir+either.name+"/", before.id(), after.id(), visit)
		default:
			err = visit(dir+either.name, before.id(), after.id())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
