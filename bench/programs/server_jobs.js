import Handlebars from "handlebars";

Handlebars.registerHelper("money", (cents) => `€${(cents / 100).toFixed(2)}`);

const template = Handlebars.compile(`<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><title>{{title}}</title></head>
<body>
  <header><h1>{{title}}</h1><p>Signed in as {{user}}</p></header>
  {{#each products}}
  <article id="product-{{id}}">
    <h2><a href="/products/{{id}}">{{name}}</a></h2>
    <p>{{description}}</p>
    <p>{{money cents}} from {{seller.name}}, rated {{seller.rating}}</p>
    <ul>{{#each tags}}<li>{{this}}</li>{{/each}}</ul>
    {{#if inStock}}<button>Add to basket</button>{{else}}<em>Sold out</em>{{/if}}
  </article>
  {{/each}}
</body>
</html>
`);

export function render(page) {
  return template(page);
}
