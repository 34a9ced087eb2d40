// Prints the facts of a declaration file as JSON: node typescript.mjs INDEX.d.ts PACKAGE_WITH_TYPESCRIPT
// Types are followed member by member, so aliases, `extends` and intersections leave no trace.
import { createRequire } from "node:module";
import { join } from "node:path";

const [entry, toolPackage] = process.argv.slice(2);
const ts = createRequire(join(toolPackage, "package.json"))("typescript");
const program = ts.createProgram([entry], {
  strict: true,
  target: ts.ScriptTarget.ES2022,
  module: ts.ModuleKind.Node16,
  lib: ["lib.es2022.d.ts"],
  types: ["node"],
  typeRoots: [join(toolPackage, "node_modules", "@types")],
});
const checker = program.getTypeChecker();

const facts = new Set();
const implied = new Set();
/** The exported names of each object type. A renamed one has two. */
const exportedNames = new Map();
/** The types that a caller passes in, and those that memcore hands out, which may gain a required member. */
const passedIn = new Set();
const handedOut = new Set();

// A place is {path, isInput, out, above}: how a user reaches a value, whether the user supplies it,
// the set that its facts go to, and the types that enclose it.
const say = (place, claim) => place.out.add(`${place.path}: ${claim}`);
const step = (place, suffix, changes) => ({ ...place, path: place.path + suffix, ...changes });
const isOurs = (symbol) => (symbol?.declarations ?? []).some((node) => !isLibrary(node.getSourceFile()));
const isLibrary = (file) => program.isSourceFileDefaultLibrary(file) || file.fileName.includes("/@types/");
const isHidden = (node) => ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier;

function describe(place, type) {
  if (place.above.includes(type)) return say(place, "is recursive");
  const inner = { ...place, above: [...place.above, type] };
  const alternatives = (type.isUnion() ? type.types : [type]).filter((each) => !(each.flags & ts.TypeFlags.Undefined));
  const objects = alternatives.filter((each) => kindOf(each) === "object");
  for (const each of alternatives) {
    const isOneOfSeveral = objects.length > 1 && objects.includes(each);
    describeContents(isOneOfSeveral ? step(inner, `{${requiredNames(each)}}`) : inner, each);
  }

  const literal = (each) => (each.isLiteral() ? JSON.stringify(each.value) : undefined);
  if (place.isInput) {
    // One fact for each alternative, so that one more is an addition.
    for (const each of alternatives) say(place, `accepts ${literal(each) ?? kindOf(each)}`);
    if (objects.length > 0) say({ ...place, out: implied }, "accepts object");
  } else {
    // A literal counts as its primitive, so that `string` may be made more precise.
    const kinds = new Set((type.isUnion() ? type.types : [type]).map(kindOf));
    say(place, `is ${[...kinds].toSorted().join(" | ")}`);
    for (const each of alternatives.filter(literal)) say(place, `may be ${literal(each)}`);
  }
}

function kindOf(type) {
  const primitive = (type.isIntersection() ? type.types : [type]).find(
    (each) => !(each.flags & (ts.TypeFlags.Object | ts.TypeFlags.TypeParameter)),
  );
  if (primitive) return checker.typeToString(checker.getBaseTypeOfLiteralType(primitive));
  if (type.isTypeParameter()) return "generic";
  if (checker.isArrayType(type)) return type.symbol.name;
  if (type.getCallSignatures().length > 0) return "function";
  const isFromLibrary = type.symbol?.flags & (ts.SymbolFlags.Interface | ts.SymbolFlags.Class) && !isOurs(type.symbol);
  return isFromLibrary ? type.symbol.name : "object";
}

function describeContents(place, type) {
  const kind = kindOf(type);
  if (kind === "function") {
    describeSignatures(place, type.getCallSignatures());
  } else if (kind === "generic") {
    if (type.getConstraint()) describe(step(place, "<bound>"), type.getConstraint());
  } else if (kind === "object" && type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) {
    describeObject(place, type);
  } else if (type.objectFlags & ts.ObjectFlags.Reference) {
    // Later type arguments, and a typed array's buffer, vary with the compiler's version.
    const [element] = kind.match(/\dArray$/) ? [] : checker.getTypeArguments(type);
    if (element && type.target.typeParameters) describe(step(place, checker.isArrayType(type) ? "[]" : `<${kind}>`), element);
  }
}

function describeObject(place, type) {
  for (const part of type.isIntersection() ? type.types : [type]) (place.isInput ? passedIn : handedOut).add(part);
  const names = exportedNames.get(type) ?? [];
  if (!names.includes(place.path) && names.length > 0 && (!place.isInput || type.isClass())) {
    for (const name of names) say(place, `is a ${name}`);
    if (type.isClass()) return;
    // Its members are pinned under its name. Here they only keep the promises of a type that had none.
    place = { ...place, out: implied };
  }
  for (const { type: value } of checker.getIndexInfosOfType(type)) describe(step(place, "[key]"), value);
  for (const property of checker.getPropertiesOfType(type)) describeProperty(place, property);
}

function describeProperty(owner, property) {
  if (property.name.startsWith("#") || property.name === "prototype" || property.declarations?.some(isHidden)) return;
  if (property.declarations && !isOurs(property)) return;
  // The name of a well-known symbol holds an id that differs from run to run.
  const name = property.name.replace(/^__@(\w+)@\d+$/, "[Symbol.$1]");
  const place = step(owner, `.${name}`);
  if (owner.isInput && isOptional(property)) say(place, "is optional");
  else if (owner.isInput) say(owner, `requires ${name}`);
  describe(place, checker.getTypeOfSymbol(property));
}

function isOptional(property) {
  return Boolean(property.flags & ts.SymbolFlags.Optional);
}

function requiredNames(type) {
  return checker.getPropertiesOfType(type).filter((each) => !isOptional(each)).map((each) => each.name).toSorted().join();
}

function describeSignatures(owner, signatures) {
  signatures.forEach((signature, overload) => {
    // Borrowed from the library, as in `then: Promise<T>["then"]`.
    if (signature.declaration && isLibrary(signature.declaration.getSourceFile())) return;
    const place = overload === 0 ? owner : step(owner, `#${overload + 1}`);
    signature.parameters.forEach((parameter, position) => {
      const argument = step(place, `(${position})`, { isInput: !place.isInput });
      const node = parameter.valueDeclaration;
      if (node.dotDotDotToken || checker.isOptionalParameter(node)) say(argument, "is optional");
      // memcore may pass a callback more than it takes.
      else if (argument.isInput) say(place, `requires argument ${position}`);
      describe(argument, checker.getTypeOfSymbol(parameter));
    });
    say(place, "is callable");
    describe(step(place, "()"), signature.getReturnType());
  });
}

const root = (path, isInput = false) => ({ path, isInput, out: facts, above: [] });
const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry))).map((symbol) => {
  const target = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  return {
    name: symbol.name,
    type: target.flags & ts.SymbolFlags.Type ? checker.getDeclaredTypeOfSymbol(target) : undefined,
    value:
      target.flags & ts.SymbolFlags.Value && !symbol.declarations.some(ts.isTypeOnlyImportOrExportDeclaration)
        ? checker.getTypeOfSymbol(target)
        : undefined,
  };
});
for (const { name, type } of exported) if (type) exportedNames.set(type, [...(exportedNames.get(type) ?? []), name]);

// Values and classes go first, since they show which of the other types are passed in.
for (const { name, type, value } of exported) {
  if (type?.isClass()) {
    describe(root(name), type);
    for (const base of checker.getBaseTypes(type)) say(root(name), `extends ${base.symbol.name}`);
  }
  if (value && type?.isClass()) {
    describeSignatures(root(`new ${name}`), value.getConstructSignatures());
    for (const property of checker.getPropertiesOfType(value)) describeProperty(root(`typeof ${name}`), property);
  } else if (value) {
    describe(root(name), value);
  }
}
const types = exported.filter(({ type }) => type && !type.isClass());
for (const [place, type] of types.map((each) => [root(each.name, isSupplied(each.type)), each.type])) describe(place, type);

function isSupplied(type) {
  if (passedIn.has(type) || handedOut.has(type)) return passedIn.has(type);
  // No signature shows it, so go by its look: unions, callbacks and bags of options are passed in.
  return type.isUnion() || kindOf(type) !== "object" || checker.getPropertiesOfType(type).some(isOptional);
}

console.log(JSON.stringify({ facts: [...facts], implied: [...implied] }));
