	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a4,4096
	addi	a5,a4,-1
	add	t0,a1,a5
	div	t1,t0,a1
	mul	a0,t1,a0
	add	t2,t1,a0
	ble	t2,a4,.L2
	li	t2,4096
.L2:
	li	a1,36864
	add	a3,a2,a1
	flw	ft3,-864(a3)
	bge	a0,t2,.L41
	li	a6,4096
	add	a7,a0,a6
	li	a5,16384
	add	t0,a2,a5
	slli	a4,a7,2
	slli	t1,t2,2
	add	a2,a2,a4
	add	a1,t0,t1
	li	a0,4
	li	a3,-16384
.L42:
	sub	t2,a1,a2
	addi	a6,t2,-4
	srli	a7,a6,2
	addi	a4,a7,1
	andi	t0,a4,7
	mv	a5,a2
	beq	t0,zero,.L59
	li	t1,1
	beq	t0,t1,.L45
	li	t2,2
	beq	t0,t2,.L47
	li	a6,3
	beq	t0,a6,.L49
	li	a7,4
	beq	t0,a7,.L51
	li	a4,5
	beq	t0,a4,.L53
	li	t1,6
	beq	t0,t1,.L55
	add	a5,a2,a3
	flw	ft4,0(a5)
	flw	ft8,0(a2)
	addi	a5,a2,4
	fmadd.s	ft9,ft4,ft3,ft8
	fsw	ft9,0(a2)
.L55:
	add	t0,a5,a3
	flw	ft10,0(a5)
	flw	ft11,0(t0)
	addi	a5,a5,4
	fmadd.s	ft4,ft11,ft3,ft10
	fsw	ft4,-4(a5)
.L53:
	add	t2,a5,a3
	flw	ft8,0(a5)
	flw	ft9,0(t2)
	addi	a5,a5,4
	fmadd.s	ft10,ft9,ft3,ft8
	fsw	ft10,-4(a5)
.L51:
	add	a6,a5,a3
	flw	ft11,0(a5)
	flw	ft4,0(a6)
	addi	a5,a5,4
	fmadd.s	ft8,ft4,ft3,ft11
	fsw	ft8,-4(a5)
.L49:
	add	a7,a5,a3
	flw	ft9,0(a5)
	flw	ft10,0(a7)
	addi	a5,a5,4
	fmadd.s	ft11,ft10,ft3,ft9
	fsw	ft11,-4(a5)
.L47:
	add	a4,a5,a3
	flw	ft8,0(a5)
	flw	ft4,0(a4)
	addi	a5,a5,4
	fmadd.s	ft9,ft4,ft3,ft8
	fsw	ft9,-4(a5)
.L45:
	add	t1,a5,a3
	flw	ft10,0(a5)
	flw	ft11,0(t1)
	addi	a5,a5,4
	fmadd.s	ft8,ft11,ft3,ft10
	fsw	ft8,-4(a5)
	beq	a5,a1,.L58
.L59:
	addi	sp,sp,-16
	fsw	fs2,12(sp)
	fsw	fs3,8(sp)
.L5:
	add	t2,a5,a3
	flw	fs2,0(t2)
	flw	fs3,0(a5)
	flw	ft9,4(a5)
	flw	ft11,16(a5)
	fmadd.s	ft4,fs2,ft3,fs3
	flw	fs3,8(a5)
	flw	fs2,12(a5)
	addi	a5,a5,32
	fsw	ft4,-32(a5)
	flw	ft10,4(t2)
	fmadd.s	ft8,ft10,ft3,ft9
	flw	ft10,-12(a5)
	flw	ft9,-8(a5)
	fsw	ft8,-28(a5)
	flw	ft4,8(t2)
	flw	ft8,-4(a5)
	fmadd.s	ft4,ft4,ft3,fs3
	fsw	ft4,-24(a5)
	flw	fs3,12(t2)
	fmadd.s	fs2,fs3,ft3,fs2
	fsw	fs2,-20(a5)
	flw	ft4,16(t2)
	fmadd.s	ft11,ft4,ft3,ft11
	fsw	ft11,-16(a5)
	flw	fs3,20(t2)
	fmadd.s	ft10,fs3,ft3,ft10
	fsw	ft10,-12(a5)
	flw	fs2,24(t2)
	fmadd.s	ft9,fs2,ft3,ft9
	fsw	ft9,-8(a5)
	flw	ft4,28(t2)
	fmadd.s	ft8,ft4,ft3,ft8
	fsw	ft8,-4(a5)
	bne	a5,a1,.L5
	addi	a0,a0,-1
	beq	a0,zero,.L1
.L61:
	sub	t1,a1,a2
	addi	a5,t1,-4
	srli	t2,a5,2
	addi	a6,t2,1
	andi	t0,a6,7
	mv	a5,a2
	beq	t0,zero,.L5
	li	a4,1
	beq	t0,a4,.L30
	li	a7,2
	beq	t0,a7,.L31
	li	t1,3
	beq	t0,t1,.L32
	li	t2,4
	beq	t0,t2,.L33
	li	a6,5
	beq	t0,a6,.L34
	li	a4,6
	beq	t0,a4,.L35
	add	a5,a2,a3
	flw	ft11,0(a5)
	flw	fs3,0(a2)
	addi	a5,a2,4
	fmadd.s	ft10,ft11,ft3,fs3
	fsw	ft10,0(a2)
.L35:
	add	t0,a5,a3
	flw	fs2,0(a5)
	flw	ft9,0(t0)
	addi	a5,a5,4
	fmadd.s	ft4,ft9,ft3,fs2
	fsw	ft4,-4(a5)
.L34:
	add	a7,a5,a3
	flw	ft8,0(a5)
	flw	ft11,0(a7)
	addi	a5,a5,4
	fmadd.s	fs3,ft11,ft3,ft8
	fsw	fs3,-4(a5)
.L33:
	add	t1,a5,a3
	flw	ft10,0(a5)
	flw	fs2,0(t1)
	addi	a5,a5,4
	fmadd.s	ft9,fs2,ft3,ft10
	fsw	ft9,-4(a5)
.L32:
	add	t2,a5,a3
	flw	ft8,0(a5)
	flw	ft4,0(t2)
	addi	a5,a5,4
	fmadd.s	ft11,ft4,ft3,ft8
	fsw	ft11,-4(a5)
.L31:
	add	a6,a5,a3
	flw	fs3,0(a5)
	flw	ft10,0(a6)
	addi	a5,a5,4
	fmadd.s	fs2,ft10,ft3,fs3
	fsw	fs2,-4(a5)
.L30:
	add	a4,a5,a3
	flw	ft9,0(a5)
	flw	ft8,0(a4)
	addi	a5,a5,4
	fmadd.s	ft4,ft8,ft3,ft9
	fsw	ft4,-4(a5)
	bne	a5,a1,.L5
	addi	a0,a0,-1
	bne	a0,zero,.L61
.L1:
	flw	fs2,12(sp)
	flw	fs3,8(sp)
	addi	sp,sp,16
	jr	ra
.L58:
	addi	a0,a0,-1
	bne	a0,zero,.L42
.L41:
	ret
	.size	kernel, .-kernel
