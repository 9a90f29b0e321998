package form

// keepLargest moves to the front of places those of the k largest keys, in their present order, with
// ties going to the earlier. Keys are not negative, and spare is at least as long. The loops avoid
// branches on the keys, which would be mispredicted half the time.
func keepLargest(keys, places, spare []int32, k int) int {
	cutoff, ties := kthLargest(keys, spare, k)
	kept := 0
	for j, key := range keys {
		places[kept] = places[j]
		kept += above(key, cutoff)
		if key == cutoff && ties > 0 {
			kept++
			ties--
		}
	}
	return kept
}

// kthLargest also says how many keys equal to its result are among the k largest.
func kthLargest(keys, spare []int32, k int) (cutoff int32, ties int) {
	for {
		pivot := keys[len(keys)/2]
		if 3*k < len(keys) { // aim near the top, to keep less
			pivot = max(pivot, keys[0], keys[len(keys)-1])
		}
		larger, smaller := 0, 0
		for _, key := range keys {
			larger += above(key, pivot)
			smaller += above(pivot, key)
		}
		kept := 0
		switch {
		case k <= larger:
			for _, key := range keys {
				spare[kept] = key
				kept += above(key, pivot)
			}
		case k <= len(keys)-smaller:
			return pivot, k - larger
		default:
			for _, key := range keys {
				spare[kept] = key
				kept += above(pivot, key)
			}
			k -= len(keys) - smaller
		}
		keys = spare[:kept]
	}
}

// above is 1 if a > b, and otherwise 0.
func above(a, b int32) int { return int(uint32(b-a) >> 31) }
