title: The pooled model on the default streams and on DINOv2, with and without a person baseline
models:
  pooled: {like: pooled}
  pooled_person: {like: pooled, training: {person_baseline: true}}
  pooled_dino: {like: pooled_dino}
  pooled_dino_person: {like: pooled_dino, training: {person_baseline: true}}
