# The reference values for a token table, from brms under the same priors and from lme4.
# Rscript benchmarks/tokens.R tokens.csv

tokens <- read.csv(commandArgs(trailingOnly = TRUE)[1])
tokens$zero <- as.integer(tokens$form == "zero")
tokens$trials <- 1
# Tokens that agree in every column make one binomial row, which has the same likelihood and samples faster.
cells <- aggregate(cbind(zero, trials) ~ role + animacy + distance + language, tokens, sum)

classical <- lme4::glmer(cbind(zero, trials - zero) ~ role * animacy + log(distance + 1) + (1 + role | language),
                         cells, binomial, lme4::glmerControl("bobyqa"))
print(coef(summary(classical)))
print(lme4::VarCorr(classical))

priors <- c(brms::prior(normal(0, 2.5), b), brms::prior(normal(0, 1), sd), brms::prior(lkj(2), cor))
bayesian <- brms::brm(zero | trials(trials) ~ 0 + Intercept + role * animacy + log(distance + 1) + (1 + role | language),
                      cells, binomial(), priors, cores = 2, iter = 3000, warmup = 1000, seed = 1, refresh = 0,
                      control = list(adapt_delta = 0.95))
draws <- posterior::as_draws_df(bayesian, c("^b_", "^sd_", "^cor_"), regex = TRUE)
print(as.data.frame(posterior::summarise_draws(draws, "mean", "sd", "mcse_mean", "rhat")), digits = 4)
print(sapply(c("brms", "lme4"), function(name) format(packageVersion(name))))
