// Package kernel holds the innermost float32 loops. A table is a row-major matrix whose row length
// is that of the vector passed beside it.
package kernel

// Dot returns Σ x[i]·y[i].
func Dot(x, y []float32) float32 {
	var sum float32
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// Axpy adds alpha·x to y.
func Axpy(alpha float32, x, y []float32) {
	for i, v := range x {
		y[i] += alpha * v
	}
}

// Scan sets out[r] to the dot product of query and row r of table.
func Scan(query, table, out []float32) {
	for r := range out {
		out[r] = Dot(query, table[r*len(query):])
	}
}

// ScanRows sets out[j] to the dot product of query and row rows[j] of table, with the same bits as
// Scan gives for that row.
func ScanRows(query, table []float32, rows []int32, out []float32) {
	for j, r := range rows {
		out[j] = Dot(query, table[int(r)*len(query):])
	}
}

// AddRows adds Σ weights[j]·table[rows[j]] to sum.
func AddRows(table []float32, rows []int32, weights, sum []float32) {
	for j, r := range rows {
		Axpy(weights[j], table[int(r)*len(sum):][:len(sum)], sum)
	}
}

// NextAtLeast returns the first index at which values reaches threshold, or len(values). NaN never does.
func NextAtLeast(values []float32, threshold float32) int {
	for i, v := range values {
		if v >= threshold {
			return i
		}
	}
	return len(values)
}
