// Package gitdb reads and writes the blobs, trees, commits and refs of a git
// repository, beside git itself and any number of other processes. It knows
// nothing of what they hold.
//
// # Reading
//
// A read takes no lock and writes nothing. Loose objects, packs and
// packed-refs are searched in place, so the cost does not follow the size of
// the repository, and every object is checked against its name. The system git
// is asked for the rest: refs kept in a reftable, and objects that are not on
// disk, which in a partial clone it fetches.
//
// # Writing
//
// Objects come first and the ref last. [Repo.Write] stores a commit,
// then [Repo.SwapRef] publishes it under [Repo.Lock], by git's own locking
// protocol. Every file is written under a temporary name and renamed, so a
// process may die at any point. Each step reaches the drive before the next, and
// [Repo.Settle] makes them all durable.
//
// Objects that no ref reaches yet are git's to delete: git prune takes loose
// ones, with no lock and, if told to, however young they are. So each write is
// a pack, which git prune never touches, with a .keep file until the lock is
// let go, as in git's own fetch. git repack lists the packs that it will delete
// before it reads the refs, so it either finds the pack kept or finds the ref
// moved. [Repo.Tidy] merges these packs.
//
// # Files
//
// These are kept under [Repo.Path]. None holds history, and all may be deleted
// while no writer runs.
//
//	locks/  a file to flock for each ref, and the ref's next value during a swap
//	tidy/   the packs that are ours, and merging in progress
//	tmp/    files not yet renamed into place
//
// # What go-git does here
//
// It applies deltas, and in tests it reads back, beside git, all that this
// package writes. Its filesystem storage is not safe for our writes: it
// truncates a ref in place, ignores git's ref locks and never syncs. It also
// loads each pack index whole. Its codecs for trees, commits and indexes fix
// the size of a hash at compile time, so one binary could not serve both SHA-1
// and SHA-256, and those for trees and commits bring in OpenPGP, whose
// initialization every command would pay for.
package gitdb
