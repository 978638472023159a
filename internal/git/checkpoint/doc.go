// Package checkpoint keeps working trees, tells what was done between two of
// them, and takes that out again. It knows nothing of goals or todos.
//
// A [Point] is a commit and an overlay: a blob that lists the paths which
// differ from the commit. A clean tree has no overlay, and costs no write.
//
// # Files
//
// A [Store] lies in the private git directory, which no push, bundle or clone
// reaches. It has no refs and is never pruned: it goes as a whole. Only its
// owner may read it.
//
//	checkpoints/NAME.git/
//	  kept/     our objects; it borrows none, so git copies into it what the repository also has
//	  objects/  only alternates, through which kept/ and the repository are read as one
//	  tally     a byte for each disk block written since kept/ was last packed
//	  seen-*    for one working tree, the ids of files that need not be read again
//
// Every file is renamed into place, so processes may share a store and die at
// any moment. As in git, a power cut can lose the newest loose objects, which
// are then reported as missing.
//
// Only [Store.Apply] and [Store.Commit] write to the user's tree, index or objects.
package checkpoint
