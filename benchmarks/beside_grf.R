# grf's test of heterogeneity on each file named: a regression forest's rank-weighted effect (AUTOC), summed over
# sequential folds. A file's last column is the effect. Prints the one-sided p-value and the CPU seconds of each.
library(grf)

FOLDS <- 5
set.seed(0)

for (path in commandArgs(trailingOnly = TRUE)) {
  rows <- as.matrix(read.csv(path, header = FALSE))
  features <- rows[, -ncol(rows)]
  delta <- rows[, ncol(rows)]
  fold <- sample(rep_len(seq_len(FOLDS), length(delta)))
  judge <- function(k) {
    forest <- regression_forest(features[fold < k, ], delta[fold < k],
                                num.trees = 500, compute.oob.predictions = FALSE, num.threads = 1)
    priorities <- predict(forest, features[fold == k, ], num.threads = 1)$predictions
    rate <- rank_average_treatment_effect.fit(delta[fold == k], priorities)
    rate$estimate / rate$std.err
  }
  taken <- system.time(statistics <- vapply(2:FOLDS, judge, numeric(1)))
  cat(pnorm(sum(statistics) / sqrt(FOLDS - 1), lower.tail = FALSE), taken[["user.self"]] + taken[["sys.self"]], "\n")
}
