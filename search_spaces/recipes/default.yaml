# CLAB on a small sentence encoder: quick enough for a laptop.
base: null
method: clab
model: sentence-transformers/all-MiniLM-L6-v2

# Every method trains until an epoch lowers its classification loss on dev by less than 2 %.
encoder:
  batches: grouped
  batch_size: 64
  learning_rate: 2.0e-4
  epochs: 8
  patience: 1
  stop_on: loss
  min_gain: 0.02

overrides:
  # MSP, DOC, OpenMax and DeepUnk keep their published thresholds.
  - when: {detector: [adb, adbes, neighbours, kernel]}
    boundary: {keep: 0.85, prior_rows: 2}

  # KNNCL's and EliDecide's own values. The latter trains no classifier, whose loss on dev could be watched.
  - when: {loss: knn}
    encoder: {temperature: 0.5, contrastive_weight: 0.1}
  - when: {loss: supcon}
    encoder: {temperature: 0.07, contrastive_weight: 1.0, stop_on: centres, min_gain: 0.0, patience: 2}

  # Cosine logits are mostly positive, where a linear classifier's lie around 0, as OpenMax assumes.
  # And similar intents' logits are high: among many intents, ten of them would add up to "unknown" for most rows.
  # Of 1, 2, 3, 5 and 10, two has the best mean score on BANKING's held-out intents at 25 and 50 %.
  - when: {detector: openmax}
    boundary: {centred: true, revised: 2}

  # Each from the same search on held-out intents, in which only the boundary moves:
  #   study search --dataset D --known-ratio R --method M --trials 1 --seeds 0
  - when: {dataset: banking, known_ratio: 0.25, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.8242, rule: any, prior_rows: 96.61}
  - when: {dataset: banking, known_ratio: 0.25, own_data: false, equal_steps: false, method: kccl+adb}
    boundary: {keep: 0.7917, rule: nearest, prior_rows: 6.531}
  - when: {dataset: banking, known_ratio: 0.25, own_data: false, equal_steps: false, method: [clab, ce+adbes]}
    boundary: {keep: 0.8555, rule: nearest, prior_rows: 3.199, eta: 0.585, expand: 0.6715, shrink: 0.1725}
  - when: {dataset: banking, known_ratio: 0.25, own_data: false, equal_steps: false, method: kcl+adbes}
    boundary: {keep: 0.8099, rule: nearest, prior_rows: 6.531, eta: 0.4283, expand: 0.9842, shrink: 0.4025}
  - when: {dataset: banking, known_ratio: 0.5, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.8633, rule: nearest, prior_rows: 22.65}
  - when: {dataset: banking, known_ratio: 0.5, own_data: false, equal_steps: false, method: clab}
    boundary: {keep: 0.8307, rule: nearest, prior_rows: 8.81, eta: 0.6117, expand: 1.099, shrink: 0.2908}
  - when: {dataset: banking, known_ratio: 0.75, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.9322, rule: nearest, prior_rows: 73.28}
  - when: {dataset: banking, known_ratio: 0.75, own_data: false, equal_steps: false, method: clab}
    boundary: {keep: 0.9478, rule: nearest, prior_rows: 1.035, eta: 0.9717, expand: 0.6785, shrink: 0.0975}
  - when: {dataset: oos, known_ratio: 0.25, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.8411, rule: nearest, prior_rows: 160.3}
  - when: {dataset: oos, known_ratio: 0.25, own_data: false, equal_steps: false, method: clab}
    boundary: {keep: 0.8737, rule: nearest, prior_rows: 327.3, eta: 0.4383, expand: 0.6038, shrink: 0.1742}
  - when: {dataset: oos, known_ratio: 0.25, own_data: false, equal_steps: false, method: kccl+adb}
    boundary: {keep: 0.8555, rule: any, prior_rows: 305.5}
  - when: {dataset: oos, known_ratio: 0.25, own_data: false, equal_steps: false, method: ce+adbes}
    boundary: {keep: 0.8256, rule: any, prior_rows: 36.73, eta: 0.805, expand: 0.5222, shrink: 0.4575}
  - when: {dataset: oos, known_ratio: 0.5, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.8788, rule: any, prior_rows: 149.6}
  - when: {dataset: oos, known_ratio: 0.5, own_data: false, equal_steps: false, method: clab}
    boundary: {keep: 0.8919, rule: nearest, prior_rows: 358.9, eta: 0.745, expand: 1.024, shrink: 0.1458}
  - when: {dataset: oos, known_ratio: 0.75, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.9322, rule: nearest, prior_rows: 73.28}
  - when: {dataset: oos, known_ratio: 0.75, own_data: false, equal_steps: false, method: clab}
    boundary: {keep: 0.9335, rule: any, prior_rows: 4.121, eta: 0.985, expand: 0.7112, shrink: 0.05583}
  - when: {dataset: stackoverflow, known_ratio: 0.25, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.7567, rule: nearest, prior_rows: 803.5}
  - when: {dataset: stackoverflow, known_ratio: 0.25, own_data: false, equal_steps: false, method: clab}
    boundary: {keep: 0.7801, rule: any, prior_rows: 412.1, eta: 0.9217, expand: 0.5315, shrink: 0.4625}
  - when: {dataset: stackoverflow, known_ratio: 0.25, own_data: false, equal_steps: false, method: kccl+adb}
    boundary: {keep: 0.7826, rule: any, prior_rows: 716.1}
  - when: {dataset: stackoverflow, known_ratio: 0.25, own_data: false, equal_steps: false, method: ce+adbes}
    boundary: {keep: 0.7735, rule: nearest, prior_rows: 841.4, eta: 0.8117, expand: 0.8745, shrink: 0.3425}
  - when: {dataset: stackoverflow, known_ratio: 0.5, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.8229, rule: nearest, prior_rows: 668.3}
  - when: {dataset: stackoverflow, known_ratio: 0.5, own_data: false, equal_steps: false, method: clab}
    boundary: {keep: 0.8776, rule: any, prior_rows: 108.4, eta: 0.725, expand: 0.5478, shrink: 0.1375}
  - when: {dataset: stackoverflow, known_ratio: 0.75, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.8659, rule: nearest, prior_rows: 530.9}
  - when: {dataset: stackoverflow, known_ratio: 0.75, own_data: false, equal_steps: false, method: clab}
    boundary: {keep: 0.8684, rule: any, prior_rows: 3.936, eta: 0.9283, expand: 0.9748, shrink: 0.3858}

  # A bot's intents are small and of many shapes, which balls fit badly. And a few hundred sentences
  # in batches of 64 would make too few steps.
  - when: {own_data: true}
    method: kccl+neighbours
    encoder: {batch_size: 32, patience: 2, respell: true, emoji: true}
  - when: {marked_rows: true}
    boundary: {marked_weight: 1.0}

  # All lines of those tables have one boundary, so that only the loss differs.
  - when: {equal_steps: true}
    encoder: {batch_size: 32, epochs: 2}
