# R's side of quantile_speed.py: Rscript quantile_speed.R TASK DATA.csv REPEATS METHOD...
# Prints JSON with each method's median seconds and its answer.
suppressMessages(library(quantreg))
arguments <- commandArgs(TRUE)
task <- arguments[1]
data <- read.csv(arguments[2], stringsAsFactors = TRUE)
loss <- function(residuals, tau) colSums(residuals * (rep(tau, each = nrow(residuals)) - (residuals < 0)))
if (task != "smooth") {
  x <- model.matrix(y ~ ., data)
  rownames(x) <- NULL
  y <- data$y
}
dense <- 1:99 / 100
nine <- c(0.03, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.97)

# For each task: what is timed, and how its answer is read afterwards.
tasks <- list(
  solver = list(
    function(method) rq.fit(x, y, 0.9, method = method)$coefficients,
    function(b) loss(y - x %*% b, 0.9)
  ),
  formula = list(
    function(method) summary(rq(y ~ ., 0.9, data, method = method))$coefficients[, 1],
    function(b) loss(y - x %*% b, 0.9)
  ),
  dense = list(
    function(method) switch(method,
      pfnb = rq.fit.pfnb(x, y, dense),
      qfnb = rq.fit.qfnb(x, y, dense),
      ppro = rq(y ~ x - 1, dense, method = "ppro")
    )$coefficients,
    function(b) loss(y - x %*% b, dense)
  ),
  bootstrap = list(
    function(method) {
      start <- rq.fit(x, y, 0.9, method = "pfn")$coefficients
      boot.rq(x, y, 0.9, R = 200, bsmethod = method, coef = start)$B
    },
    function(draws) exp(mean(log(apply(draws, 2, sd))))
  ),
  smooth = list(
    function(method) {
      capture.output(fit <- qgam::mqgam(as.formula(method), data[data$held_out == 0, ], nine))
      fit
    },
    function(fit) {
      new <- data[data$held_out == 1, ]
      sum(loss(new$bmi - sapply(nine, function(tau) qgam::qdo(fit, tau, predict, newdata = new)), nine))
    }
  )
)[[task]]
if (task == "smooth") invisible(loadNamespace("qgam"))

set.seed(1)
results <- list()
for (method in arguments[-(1:3)]) {
  seconds <- c()
  for (i in seq_len(as.integer(arguments[3]))) {
    start <- Sys.time()
    value <- suppressWarnings(tasks[[1]](method))
    seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  results[[method]] <- list(seconds = median(seconds), answer = unname(tasks[[2]](value)))
}
cat(jsonlite::toJSON(results, digits = NA, auto_unbox = TRUE))
