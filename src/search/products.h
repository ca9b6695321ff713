/* The product of two sources at one lag. Neither need show any effect alone, so a search that adds
 * one source at a time would miss both. A product is a term of the linear model, and evidence for
 * each of its factors. */
#ifndef CITS_PRODUCTS_H
#define CITS_PRODUCTS_H

#include "nuisance.h"

/* Admits products where they pay, and lets the members and other terms answer. */
void search_products(nuisance_search *terms);

/* From lagged models. Returns whether they held any. */
bool drop_products(nuisance_search *terms);

/* Lowers the p-values of the factors of the products that the models still hold. */
void credit_factors(nuisance_search *terms, const ci_test *test);

static inline bool has_product(const target_model *model) {
  for (int i = 0; i < model->n_terms; i++)
    if (model->terms[i].kind == PRODUCT) return true;
  return false;
}

#endif
