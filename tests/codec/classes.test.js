import assert from "node:assert/strict";
import { registerClass } from "../../mod.ts";
import { decode } from "../../src/codec/decode.ts";
import { encode } from "../../src/codec/encode.ts";
import { MAX_RECURSION } from "../../src/codec/format.ts";
import { test } from "../support/test.js";
import { assertArrives, roundTrip, store, WARM_REPEATS } from "./round_trip.js";

class Link {
  constructor(value, next) {
    if (arguments.length === 0) throw new Error("A constructor ran");
    this.value = value;
    this.next = next;
  }
}
registerClass(Link);

class Box {
  #content;

  constructor(content) {
    this.#content = content;
  }

  get content() {
    return this.#content;
  }
}
registerClass(Box, { pack: (box) => box.content, unpack: (content) => new Box(content) });

const chain = (length, wrap) => Array.from({ length }).reduce(wrap, null);

test("instances keep their class, cycles and shared references, at any depth and count", () => {
  const shared = new Link("shared", null);
  const cycle = new Link(shared, null);
  cycle.next = cycle;
  const arrived = roundTrip([cycle, shared]);
  assert(arrived[0] instanceof Link && arrived[0].next === arrived[0]);
  assert.equal(arrived[0].value, arrived[1]);
  assertArrives(Array.from({ length: WARM_REPEATS }, (_, n) => new Link(n, { value: n, next: 0 })));
  const wide = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`key${n}`, n]));
  assertArrives(Object.assign(new Link(1, 2), wide));
  let length = 0;
  for (
    let link = roundTrip(chain(5000, (next) => new Link(new Box([1]), next)));
    link;
    link = link.next
  ) {
    assert(link instanceof Link && link.value.content[0] === 1);
    length++;
  }
  assert.equal(length, 5000);
});

test("a field is an own property even where the class has a setter of that name", () => {
  class Guarded {
    set level(_) {
      throw new Error("A setter ran");
    }
  }
  registerClass(Guarded);
  const guarded = Object.defineProperty(new Guarded(), "level", { value: 1, enumerable: true });
  for (let n = 0; n < WARM_REPEATS; n++) assert.equal(roundTrip(guarded).level, 1);
});

test("a field that a getter deletes is absent, in packed data too", () => {
  const shrinking = (object) =>
    Object.defineProperty(object, "value", { get: () => delete object.next, enumerable: true });
  assert.deepEqual(Object.keys(roundTrip(shrinking(new Link(1, 2)))), ["value"]);
  class Keys {}
  registerClass(Keys, { pack: () => shrinking({ value: 1, next: 2 }), unpack: Object.keys });
  assert.deepEqual(roundTrip(new Keys()), ["value"]);
});

test("packed data is whole when it is unpacked, and an instance is unpacked once", () => {
  class Tags extends Set {}
  class Path extends Array {}
  registerClass(Tags, { pack: (tags) => [...tags], unpack: (list) => new Tags(list) });
  registerClass(Path, { pack: (path) => [...path], unpack: (list) => Path.from(list) });
  const tags = new Tags([Path.of("a", "b")]);
  assertArrives([tags, tags]);
  const [first, second] = roundTrip([tags, tags]);
  assert.equal(first, second);
  assertArrives(chain(MAX_RECURSION + 3, (inner) => ({ inner, tags: new Tags([[1]]) })));
  assert(roundTrip(chain(500, (inner) => new Box(inner))).content.content instanceof Box);
});

test("packed data that could not be whole in time is refused", () => {
  const holder = [];
  holder.push(new Box(holder), new Box([]));
  assert.equal(roundTrip(holder).length, 2);
  holder[1].content.push(holder[1]);
  assert.throws(() => roundTrip(holder), /what pack\(\) gave holds the instance itself/);
  assert.throws(() => roundTrip(chain(5000, (inner) => new Box(inner))), /nested too deep/);
  const deep = chain(MAX_RECURSION + 3, (inner) => ({ inner }));
  assert.throws(() => roundTrip([deep, new Box(deep)]), /nested too deep/);
});

test("an error's dropped field takes back the classes that it named", () => {
  const error = Object.assign(new Error("Failed"), {
    bad: new Link(() => {}, 0),
    good: new Box(1),
  });
  const [arrived, link] = roundTrip([error, new Link(1, 2)]);
  assert.deepEqual([Object.keys(arrived), arrived.good.content, link], [
    ["good"],
    1,
    new Link(1, 2),
  ]);
});

test("a name from the other side selects no class that is not registered under it", () => {
  class Sent {
    field = 1;
  }
  for (const name of ["Function", "__proto__", "constructor", "Object", "Date", "Link"]) {
    const standIn = "#".repeat(name.length);
    registerClass(Sent, { name: standIn, pack: () => "1", unpack: assert.fail });
    const { region, offset, size } = store(encode(new Sent(), "the result", "job"));
    region.text.write(name, region.text.indexOf(standIn));
    assert.throws(
      () => decode(region, offset, size),
      /has (not registered|registered differently)/,
    );
  }
});

test("a class that has lost its name to a different one is refused, but not to its own copy", () => {
  const makeClass = () =>
    class Twin {
      method() {}
    };
  const [first, second] = [makeClass(), makeClass()];
  for (const type of [first, second]) registerClass(type);
  const arrived = roundTrip(new first());
  assert(arrived instanceof first && arrived instanceof second);
  assert(!(arrived instanceof class extends first {}) && !(new Link(1, 2) instanceof first));
  registerClass(class Twin {});
  assert.throws(() => roundTrip(new first()), /two classes are registered as "Twin"/);
});

test("instanceof holds for a copy's base class, and like-named classes are not taken for copies", () => {
  function makeDog() {
    class Animal {}
    class Dog extends Animal {}
    for (const type of [Animal, Dog]) registerClass(type);
    return { Animal, Dog };
  }
  const [first] = [makeDog(), makeDog()];
  assert(roundTrip(new first.Dog()) instanceof first.Animal);
  const shapes = [
    class Shape {
      corners() {
        return 3;
      }
    },
    class Shape {
      corners() {
        return 4;
      }
    },
  ];
  for (const type of shapes) registerClass(type);
  assert.throws(() => roundTrip(new shapes[0]()), /two classes are registered as "Shape"/);
  assert(!(new shapes[0]() instanceof shapes[1]));
});

test("what unpack throws fails the value, with the class's name", () => {
  class Broken {}
  const cause = new RangeError("Bad data");
  registerClass(Broken, { pack: () => 1, unpack: () => assert.fail(cause) });
  assert.throws(() => roundTrip(new Broken()), {
    message: /unpack\(\) of "Broken" threw: Bad data/,
    cause,
  });
});

test("a registered error class keeps its stack", () => {
  class NoStock extends Error {}
  registerClass(NoStock);
  const error = new NoStock("None left");
  assert(roundTrip(error) instanceof NoStock);
  assert.equal(roundTrip(error).stack, error.stack);
});

test("a class that cannot be registered so is refused with the way out", () => {
  const refusals = [
    [[() => {}], /it must be a class/],
    [[class {}], /it has no name/],
    [[Object], /cross as they are/],
    [[Link, { pack: String }], /give both pack and unpack/],
    [[class Cache extends Map {}], /the state of Map is not in its fields/],
    [[URL], /the state of URL is not in its fields/],
    [[Link, { packs: String }], /Cannot use option "packs"/],
  ];
  for (const [args, message] of refusals) assert.throws(() => registerClass(...args), message);
});
