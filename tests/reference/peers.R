# Writes peers.json: what R's packages give on the simulated rows of simulated.csv, which this
# script also makes, and on two outside data sets. Run from this folder:
#   GAMLSS_REFERENCE_DATA=... Rscript peers.R
suppressMessages({library(mgcv); library(survival); library(survey); library(sandwich); library(splines)})
outside <- function(name) read.csv(file.path(Sys.getenv("GAMLSS_REFERENCE_DATA"), "data/checks", name))
out <- list()

set.seed(1)
n <- 1200
d <- data.frame(x = runif(n), z = runif(n), g = sample(c("a", "b", "c"), n, TRUE), site = sample(25, n, TRUE))
site <- rnorm(25, sd = 0.3)[d$site]
shift <- c(a = 0, b = 0.3, c = -0.2)[d$g]
signals <- list(
  te = sin(3 * d$x) * cos(2.5 * d$z),
  by = shift + sin(5 * d$x + 4 * shift) / 2,
  re = sin(5 * d$x) / 2 + site
)
spread <- exp(-1.2 + 0.4 * sin(4 * d$z))
for (term in names(signals)) {
  d[[paste0("normal_", term)]] <- rnorm(n, 3 + signals[[term]], spread)
  d[[paste0("gamma_", term)]] <- rgamma(n, 1 / spread^2, scale = exp(1 + signals[[term]]) * spread^2)
}
d$time <- rweibull(n, 1.6, exp(0.5 + d$x + shift))
d$limit <- runif(n, 1, 6)
d$count <- rnbinom(n, size = 2, mu = exp(0.5 + d$x + site))
d[sapply(d, is.double)] <- signif(d[sapply(d, is.double)], 5)
write.csv(d, "simulated.csv", row.names = FALSE, quote = FALSE)

# mgcv's location-scale models, with P-spline bases of the same sizes as ours.
m <- transform(d, g = factor(g), site = factor(site))
terms <- list(
  te = "te(x, z, bs = 'ps', k = 7, np = FALSE)",
  by = "g + s(x, by = g, bs = 'ps', k = 23)",
  re = "s(x, bs = 'ps', k = 23) + s(site, bs = 're')"
)
for (term in names(terms)) for (kind in c("normal", "gamma")) {
  name <- paste0(kind, "_", term)
  formulas <- list(as.formula(paste(name, "~", terms[[term]])), ~ s(z, bs = "ps", k = 23))
  family <- if (kind == "normal") gaulss(b = 0) else gammals(link = list("identity", "identity"))
  p <- predict(gam(formulas, data = m, family = family), m[1:60, ], se.fit = TRUE)
  half <- if (kind == "normal") 1 else 0.5  # gammals models log(sigma^2)
  out$mgcv[[name]] <- list(mu = p$fit[, 1], mu_error = p$se.fit[, 1], sigma = half * p$fit[, 2], sigma_error = half * p$se.fit[, 2])
}

estimates <- function(values, covariance) list(estimate = unname(values), std_error = unname(sqrt(diag(covariance))))
censored <- function(response, dist) {
  fit <- survreg(response ~ x + g, d, dist = dist, control = survreg.control(rel.tolerance = 1e-12))
  c(estimates(c(coef(fit), log(fit$scale)), vcov(fit)), loglik = fit$loglik[2])
}
out$survreg <- list(
  right = censored(with(d, Surv(pmin(time, limit), time <= limit)), "weibull"),
  left = censored(with(d, Surv(pmax(time, 1.5), time > 1.5, type = "left")), "lognormal"),
  interval = censored(with(d, Surv(floor(normal_by), floor(normal_by) + 1, type = "interval2")), "gaussian"),
  mixed = censored(with(d, Surv(ifelse(normal_by < 2.5, NA, pmin(normal_by, 3.5)),
                                ifelse(normal_by > 3.5, NA, pmax(normal_by, 2.5)), type = "interval2")), "logistic")
)

tight <- glm.control(epsilon = 1e-13)
counts <- glm(count ~ x + g, poisson, d, control = tight)
out$sandwich <- list(
  robust = estimates(coef(counts), sandwich(counts)),
  cluster = estimates(coef(counts), vcovCL(counts, d$site, type = "HC0"))
)
few <- glm(count > 3 ~ x + g, binomial, d[1:60, ], control = tight)
out$profile <- unname(suppressMessages(confint(few)))
out$columns <- lapply(
  c(poly = "poly(x, 3)", bs = "bs(x, df = 5)", ns = "ns(x, df = 4)", crossed = "(x + z + g)^2", nested = "g / x"),
  function(term) unname(coef(lm(as.formula(paste("normal_by ~", term)), d)))
)

people <- outside("nhanesraw_2009_2012.csv")
design <- svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~WTMEC2YR, nest = TRUE, data = people)
svy <- function(formula, family) { fit <- svyglm(formula, design, family = family); estimates(coef(fit), vcov(fit)) }
out$survey <- suppressWarnings(list(
  NO = svy(BMI ~ Age + Sex + Poverty, gaussian()),
  BI = svy(I(BMI > 30) ~ Age + Sex + Poverty, quasibinomial()),
  PO = svy(AlcoholYear ~ Age + Sex + Poverty, quasipoisson())
))

suppressMessages(library(gamlss))
fit <- gamlss(gamma_re ~ x, sigma.formula = ~ z, family = BCT, data = d, c.crit = 1e-8, n.cyc = 500, trace = FALSE)
cuts <- c(0.2, 0.4, 0.6, 0.8)
out$q_statistics <- list(
  residuals = signif(unname(resid(fit)), 8),
  table = unname(Q.stats(fit, xvar = d$x, xcut.points = cuts, plot = FALSE))
)

boys <- transform(outside("dbbmi.csv"), x = age^(1 / 3))
fit <- gamlss(bmi ~ pb(x), ~ pb(x), ~ pb(x), ~ pb(x), family = BCT, data = boys, trace = FALSE)
ages <- c(0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2:20)
at <- predictAll(fit, newdata = data.frame(x = ages^(1 / 3)), data = boys)
out$dbbmi <- list(age = ages, centiles = sapply(c(0.03, 0.5, 0.97), function(p) qBCT(p, at$mu, at$sigma, at$nu, at$tau)))

out$versions <- sapply(c("gamlss", "mgcv", "sandwich", "survey", "survival"), function(p) format(packageVersion(p)), simplify = FALSE)
writeLines(jsonlite::toJSON(out, digits = I(9), auto_unbox = TRUE), "peers.json")
