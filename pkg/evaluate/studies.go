package evaluate

import "slices"

// Studies lists the published experiments.
func Studies() []Study {
	return []Study{optimizers(), factors(), batches(), fills(), sparsity(), artificial(), summary()}
}

func optimizers() Study {
	networks := []Metric{partRMSE("m1"), partRMSE("m2"), partRMSE("m3")}
	return Study{
		Name: "optimizers", Title: "Deep CF: five optimisers, by epoch",
		About: "AdaMVRGO against Adagrad, RMSProp, Adam and SVRG (Chetana and Seetha, 2023), each at its default " +
			"learning rate, with the networks M1, M2 and M3 beside their mean.",
		Model: "deepcf", TestShare: 0.1, curves: true,
		Grid:      Grid{{Name: "optimizer", Values: []string{"adagrad", "rmsprop", "adam", "svrg", "adamvrgo"}}},
		Fixed:     []Setting{{"factors", "32"}, {"batch", "256"}, {"epochs", "20"}, {"warmup", "0"}, {"patience", "0"}},
		Reference: Setting{"optimizer", "adam"},
		Columns:   slices.Concat([]Metric{RMSE, MAE, MSE}, networks, []Metric{BaselineRMSE, GFLOPs, FitSeconds, FitCPUSeconds}),
		Charts: append(curves("optimizer", RMSE, MAE, MSE),
			Chart{X: string(GFLOPs), Y: []Metric{RMSE}, Series: "optimizer"},
			Chart{X: string(FitSeconds), Y: []Metric{RMSE}, Series: "optimizer"},
			Chart{X: string(FitCPUSeconds), Y: []Metric{RMSE}, Series: "optimizer"},
			Chart{X: "optimizer", Y: append(networks, RMSE)},
		),
	}
}

func factors() Study {
	return optimizersBy("factors", "number of factors", Factor{Name: "factors", Values: []string{"8", "16", "32", "64"}})
}

func batches() Study {
	return optimizersBy("batches", "batch size", Factor{Name: "batch", Values: []string{"64", "128", "256"}})
}

func optimizersBy(name, subject string, factor Factor) Study {
	s := optimizers()
	s.Name, s.Title, s.Grid = name, "Deep CF: five optimisers, by "+subject, append(Grid{factor}, s.Grid...)
	s.Charts = against(factor.Name, "optimizer", RMSE, MAE, MSE, GFLOPs, FitCPUSeconds)
	return s
}

// iterativeSVD is what the three SVD experiments share.
func iterativeSVD(rounds string, grid ...Factor) Study {
	return Study{
		Model: "svd", TestShare: 0.2, curves: true, known: true,
		Grid:    append(Grid{{Name: "rank", Values: []string{"250", validated}}}, grid...),
		Fixed:   []Setting{{"rounds", rounds}, {"shrink", "0"}, {"passes", "4"}},
		Columns: []Metric{Rank, RMSE, MSE, MAE, Pearson, Cosine, KnownRMSE, BaselineRMSE},
	}
}

func fills() Study {
	s := iterativeSVD("5",
		Factor{Name: "fill", Values: []string{"zero", "user-mean", "item-mean", "user-median", "item-median"}})
	s.Name, s.Title = "fills", "Iterative SVD: five ways to fill the unknown cells"
	s.About = "Error on the known cells falls whatever the model does, so the held-out error stands beside it."
	s.Reference, s.Charts = Setting{"fill", "item-mean"}, curves("fill", RMSE, KnownRMSE, MAE, Pearson, Cosine)
	return s
}

func sparsity() Study {
	s := iterativeSVD("20",
		Factor{Name: "fill", Values: []string{"user-mean", "item-mean"}},
		Factor{Name: "cells", Values: []string{"0", "-300", "+300"}})
	s.Name, s.Title = "sparsity", "Iterative SVD: more and less sparsity"
	s.About = "Some known cells of the training rows are blanked (−), or some unknown ones are filled with the " +
		"user's or the item's mean (+). The test rows stay the same."
	s.rowFactors, s.rows = []string{"cells"}, changedCells
	s.Reference, s.Charts = Setting{"cells", "0"}, curves("cells", RMSE, KnownRMSE)
	return s
}

func artificial() Study {
	s := iterativeSVD("20",
		Factor{Name: "source_rank", Values: []string{"250"}},
		Factor{Name: "sparsity", Values: []string{"0", "10", "20", "30", "40", "50", "60", "70", "80", "90"}})
	s.Name, s.Title = "artificial", "Iterative SVD: artificial data at 0% to 90% sparsity"
	s.About = "A full matrix is made from one zero-fill round on your ratings, with Gaussian noise, rounded to the " +
		"nearest rating, less a fifth of the users and items. A share of its cells is blanked, and the rest are split."
	s.rowFactors, s.rows, s.curves = []string{"source_rank", "sparsity"}, artificialRows, false
	s.Fixed = append(s.Fixed, Setting{"fill", "user-mean"})
	s.Reference, s.Charts = Setting{"rank", validated}, against("sparsity", "rank", RMSE, KnownRMSE, MAE, Pearson, Cosine)
	return s
}

func summary() Study {
	return Study{
		Name: "summary", Title: "The summary-matrix models against cfp, by training share",
		About: "hrs1 and hrs2 compare users by their mean ratings of each combination of genres, and cfp by their " +
			"ratings. Each runs with the formula as printed, and on the residuals from baseline.",
		Grid: Grid{
			{Name: "formula", Values: []string{"printed", "residual"}},
			{Name: trainShareFactor, Values: []string{"40", "50", "60", "70", "80", "90"}},
			{Name: modelFactor, Values: []string{"cfp", "hrs1", "hrs2"}},
		},
		rowFactors: []string{trainShareFactor}, rows: trainShare, describe: describeSummary,
		Reference: Setting{modelFactor, "cfp"},
		Columns: []Metric{
			RMSE, MAE, Precision, Recall, F, FCallingAll, BaselineRMSE, PredictMicros, SummaryColumns, SummaryCells, SummaryDensity,
		},
		Charts: against(trainShareFactor, modelFactor, RMSE, MAE, F, PredictMicros),
	}
}

func curves(series string, metrics ...Metric) []Chart {
	return against(string(Step), series, metrics...)
}

func against(x, series string, metrics ...Metric) []Chart {
	charts := make([]Chart, len(metrics))
	for i, metric := range metrics {
		charts[i] = Chart{X: x, Y: []Metric{metric}, Series: series}
	}
	return charts
}
