"""Asks an Usher server for a user's list, the next page, a prediction and similar items.

    pip install grpcio-tools
    mkdir generated
    python -m grpc_tools.protoc -I proto --python_out=generated --grpc_python_out=generated usher/v1/recommender.proto
    PYTHONPATH=generated python examples/python/example.py 127.0.0.1:8980 u1

It sends the token in USHER_TOKEN, if there is one.
"""

import os
import sys

import grpc
from usher.v1 import recommender_pb2 as pb
from usher.v1 import recommender_pb2_grpc


def main(server, user):
    token = os.environ.get("USHER_TOKEN")
    options = {"timeout": 10, "metadata": [("authorization", f"Bearer {token}")] if token else []}
    with grpc.insecure_channel(server, [("grpc.lb_policy_name", "round_robin")]) as channel:
        usher = recommender_pb2_grpc.RecommenderServiceStub(channel)

        listed = []
        request = pb.RecommendRequest(user_id=user, count=3)
        for _ in range(2):
            page = usher.Recommend(request, **options)
            for item in page.items:
                print("recommended", item.item_id, item.title)
                listed.append(item.item_id)
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
        if len(listed) < 2:
            return

        # The user has just given the first item a 5. That counts at once, without training.
        recent = [pb.RecentRating(item_id=listed[0], rating=5)]
        predicted = usher.Predict(pb.PredictRequest(user_id=user, item_ids=listed[1:2], recent_ratings=recent), **options)
        print("predicted", listed[1], f"{predicted.predictions[0].rating:.4f}")

        for item in usher.SimilarItems(pb.SimilarItemsRequest(item_ids=listed[:1], count=3), **options).items:
            print("similar", item.item_id, item.title)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: example.py HOST:PORT USER")
    main(*sys.argv[1:])
