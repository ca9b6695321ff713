# What a model holds besides its edges, in words.

# Means are worth a mention where their variance is this share of the shocks'.
notable_share <- 0.02
# So is a shrunk term that lies so many standard errors from 0.
clear_score <- 2.5

# Per variable: whether its row weights vary by a factor that matters.
has_changing_spread <- function(model) {
  if (is.null(model$row_weights)) {
    return(logical(length(model$variables)))
  }
  apply(log_weights(model), 2, stats::sd, na.rm = TRUE) > 0.3 & !isTRUE(model$weighs_trials)
}

log_weights <- function(model) without_glitches(log(replace(model$row_weights, model$row_weights == 0, NA)), model)

# Per term: its estimate over its standard error.
term_scores <- function(model) model$terms$estimate / sqrt(unlist(lapply(model$covariance, diag)))

# [variable, group]: whether its means are worth a mention.
notable_groups <- function(model) {
  noise <- ifelse(model$families$link == "identity", diag(model$shocks), 1)
  spreads <- vapply(model$groups, function(by) apply(by$effect, 2, stats::var), noise)
  matrix(spreads > notable_share * noise, length(noise))
}

has_baselines <- function(model) {
  "trial" %in% names(model$groups) && any(notable_groups(model)[, names(model$groups) == "trial"])
}

# Each target's terms other than its intercept and the candidates, in words. A block is always there, so it is named
# only where it stands out.
describe_terms <- function(model, lags, series) {
  terms <- model$terms
  is_clear <- (abs(term_scores(model)) > clear_score) %in% TRUE
  of <- function(kind) terms$kind == kind
  is_own <- (of("measured") | of("weak") & is_clear) & terms$index == terms$target & !terms$lag %in% lags
  text <- character(nrow(terms))
  text[of("curve")] <- c("linear trend", "quadratic trend", "cubic trend")[terms$index[of("curve")]]
  text[of("wander")] <- "smooth trend"
  text[of("cosine")] <- paste("cycle of", signif(1 / terms$at[of("cosine")], 4), "steps")
  text[of("step")] <- paste("step at", name_rows(series, terms$at[of("step")]))
  text[of("running mean")] <- "running mean"
  text[terms$kind %in% c("curve", "wander", "running mean") & !is_clear] <- ""
  text[of("driven")] <- "hidden drivers"
  text[of("bend")] <- paste("curve of", c(model$variables, model$covariates)[terms$index[of("bend")]])
    factor_of <- function(index, lag) {
      paste(model$variables[index[of("product")]], "at lag", lag[of("product")], recycle0 = TRUE)
    }
  one <- factor_of(terms$index, terms$lag)
  other <- factor_of(terms$other, terms$other_lag)
  text[of("product")] <- ifelse(one == other, paste("square of", one), paste("product of", one, "and", other))
  text[is_own] <- "deeper own lags"
  named <- nzchar(text)
  own <- split(text[named], factor(terms$target[named], seq_along(model$variables)))
  groups <- ifelse(names(model$groups) == "trial", "trial baselines", paste("means by", names(model$groups)))
  is_notable <- notable_groups(model)
  changes <- has_changing_spread(model)
  words <- lapply(seq_along(own), function(j) {
    as.character(c(
      unique(own[[j]]), groups[which(is_notable[j, ])], if (changes[j]) "a changing spread",
      paste("covariate", model$covariates, recycle0 = TRUE)
    ))
  })
  stats::setNames(words, model$variables)
}

# Whether the time of a row clearly matters to some equation.
follows_clock <- function(model) {
  any(model$terms$kind %in% clock_kinds & abs(term_scores(model)) > clear_score, notable_groups(model), na.rm = TRUE)
}
