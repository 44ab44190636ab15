# Rscript selection.R DATA.csv JOB: runs one search once, and prints its times and its GAIC(3).
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(gamlss))
d <- read.csv(arguments[1], stringsAsFactors = TRUE)
linear <- ~ sex + smoking + tv + breastfed + meals + education + age + maternal_bmi + weight_gain
smooth <- update(linear, ~ . + pb(age) + pb(maternal_bmi) + pb(weight_gain))
families <- c("EXP", "GA", "IG", "IGAMMA", "LOGNO", "WEI", "WEI3", "GG", "GB2", "BCCG", "BCCGo",
              "BCT", "BCTo", "BCPE", "BCPEo")

stepwise <- function(upper) {
  start <- gamlss(bmi ~ 1, family = BCT, data = d, trace = FALSE)
  fit <- stepGAICAll.A(start, scope = list(lower = ~1, upper = upper), k = 3, trace = 0)
  terms <- sapply(fit$parameters, function(p) paste(deparse(formula(fit, p)), collapse = ""))
  list(gaic = GAIC(fit, k = 3), terms = as.list(terms))
}

choose <- function() {
  start <- gamlss(bmi ~ sex + tv + meals + age + maternal_bmi + weight_gain,
                  sigma.formula = ~ sex + tv + breastfed + meals + maternal_bmi + weight_gain,
                  family = GA, data = d, trace = FALSE)
  table <- chooseDist(start, k = 3, type = "extra", extra = families)
  list(gaic = min(table, na.rm = TRUE), each = as.list(table[, 1]))
}

job <- switch(arguments[2], linear = function() stepwise(linear),
              smooth = function() stepwise(smooth), families = choose)
times <- system.time(result <- suppressWarnings(job()))
result$cpu <- times[["user.self"]] + times[["sys.self"]]
result$wall <- times[["elapsed"]]
cat("\n", jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA, na = "null"), "\n", sep = "")
