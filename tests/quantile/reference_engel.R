# Writes reference_engel.json: Rscript tests/quantile/reference_engel.R
library(quantreg)
data(engel)
taus <- c(0.1, 0.5, 0.9)
errors <- function(se) t(sapply(taus, function(tau) {
  unname(summary(rq(foodexp ~ income, tau, engel), se = se)$coefficients[, 2])
}))
test <- anova(rq(foodexp ~ income, c(0.25, 0.5, 0.75), engel))$table
jsonlite::write_json(
  list(
    quantreg = as.character(packageVersion("quantreg")), quantiles = taus,
    nid = errors("nid"), ker = errors("ker"),
    equal_slopes = c(test$Tn, test$ndf, test$ddf, test$pvalue),
    r1 = 1 - rq(foodexp ~ income, taus, engel)$rho / suppressWarnings(rq(foodexp ~ 1, taus, engel)$rho)
  ),
  "tests/quantile/reference_engel.json", digits = NA, auto_unbox = TRUE, pretty = TRUE
)
