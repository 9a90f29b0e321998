// Command go asks an Usher server for a user's list, the next page, a prediction and similar items.
//
//	go run ./examples/go 127.0.0.1:8980 u1
//
// It sends the token in USHER_TOKEN, if there is one.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/client"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: go run ./examples/go HOST:PORT USER")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, server, user string) error {
	usher, err := client.New(server, client.Options{Token: os.Getenv("USHER_TOKEN"), Timeout: 10 * time.Second})
	if err != nil {
		return err
	}
	defer func() { _ = usher.Close() }()

	var listed []string
	request := &usherv1.RecommendRequest{UserId: user, Count: 3}
	for range 2 {
		page, err := usher.Recommend(ctx, request)
		if err != nil {
			return err
		}
		for _, item := range page.GetItems() {
			fmt.Println("recommended", item.GetItemId(), item.GetTitle())
			listed = append(listed, item.GetItemId())
		}
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			break
		}
	}
	if len(listed) < 2 {
		return nil
	}

	// The user has just given the first item a 5. That counts at once, without training.
	predicted, err := usher.Predict(ctx, &usherv1.PredictRequest{
		UserId: user, ItemIds: listed[1:2],
		RecentRatings: []*usherv1.RecentRating{{ItemId: listed[0], Rating: new(float32(5))}},
	})
	if err != nil {
		return err
	}
	fmt.Printf("predicted %s %.4f\n", listed[1], predicted.GetPredictions()[0].GetRating())

	similar, err := usher.SimilarItems(ctx, &usherv1.SimilarItemsRequest{ItemIds: listed[:1], Count: 3})
	if err != nil {
		return err
	}
	for _, item := range similar.GetItems() {
		fmt.Println("similar", item.GetItemId(), item.GetTitle())
	}
	return nil
}
