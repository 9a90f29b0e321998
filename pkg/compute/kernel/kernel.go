// Package kernel holds the innermost float32 loops, in assembly chosen at run time, each with a
// portable twin. The exported functions check lengths and indices, and panic as indexing would. A
// table is a row-major matrix whose row length is that of the vector passed beside it.
//
// The x86 assembly and the code that picks it come from the commands in gen: run go generate.
package kernel

// require panics unless ok. Reslicing would not do: it checks against capacity, not length.
func require(ok bool) {
	if !ok {
		panic("kernel: a length or an index is out of range")
	}
}

// Dot returns Σ x[i]·y[i] over the length of x.
func Dot(x, y []float32) float32 {
	require(len(y) >= len(x))
	return dot(x, y)
}

// Axpy adds alpha·x to the start of y.
func Axpy(alpha float32, x, y []float32) {
	require(len(y) >= len(x))
	axpy(alpha, x, y)
}

// Scan sets out[r] to the dot product of query and row r of table.
func Scan(query, table, out []float32) {
	require(len(table) >= len(query)*len(out))
	switch len(query) {
	case 0:
		clear(out)
	case 1: // a row would fill one lane
		clear(out)
		axpy(query[0], table[:len(out)], out)
	default:
		scan(query, table, out)
	}
}

// ScanRows sets out[j] to the dot product of query and row rows[j] of table, with the same bits as
// Scan gives for that row.
func ScanRows(query, table []float32, rows []int32, out []float32) {
	require(len(out) >= len(rows))
	if len(query) == 0 || len(rows) == 0 {
		clear(out[:len(rows)])
		return
	}
	require(scanRows(query, table, rows, out[:len(rows)]))
}

// AddRows adds Σ weights[j]·table[rows[j]] to sum.
func AddRows(table []float32, rows []int32, weights, sum []float32) {
	require(len(weights) >= len(rows))
	if len(sum) > 0 && len(rows) > 0 {
		require(addRows(table, rows, weights, sum))
	}
}

// NextAtLeast returns the first index at which values reaches threshold, or len(values). NaN never does.
func NextAtLeast(values []float32, threshold float32) int { return nextAtLeast(values, threshold) }

func dotPortable(x, y []float32) float32 {
	var even, odd float32
	y = y[:len(x)]
	for i := 1; i < len(x); i += 2 {
		even += x[i-1] * y[i-1]
		odd += x[i] * y[i]
	}
	if last := len(x) - 1; len(x)%2 == 1 {
		even += x[last] * y[last]
	}
	return even + odd
}

func axpyPortable(alpha float32, x, y []float32) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] += alpha * v
	}
}

func scanPortable(query, table, out []float32) {
	for r := range out {
		out[r] = dotPortable(query, table[r*len(query):])
	}
}

// tableRow returns nil for a row that is outside the table.
func tableRow(table []float32, row int32, width int) []float32 {
	if row < 0 || (int(row)+1)*width > len(table) {
		return nil
	}
	return table[int(row)*width:][:width]
}

func scanRowsPortable(query, table []float32, rows []int32, out []float32) bool {
	for j, r := range rows {
		row := tableRow(table, r, len(query))
		if row == nil {
			return false
		}
		scan(query, row, out[j:j+1])
	}
	return true
}

func addRowsPortable(table []float32, rows []int32, weights, sum []float32) bool {
	for j, r := range rows {
		row := tableRow(table, r, len(sum))
		if row == nil {
			return false
		}
		axpy(weights[j], row, sum)
	}
	return true
}

func nextAtLeastPortable(values []float32, threshold float32) int {
	for i, v := range values {
		if v >= threshold {
			return i
		}
	}
	return len(values)
}
